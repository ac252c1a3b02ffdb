"""The step while Terraform waits on add-ons: name the causes, and make the repairs that cannot get one tainted."""

from datetime import datetime

from eksready.analysis import health, patches
from eksready.clock import format_duration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.events import Remaining, WaitEnded
from eksready.model.findings import Link, Report
from eksready.model.guard_input import GuardedAddon
from eksready.model.unknown import Unknown
from eksready.reconcile import advice, beside_helm
from eksready.reconcile.diagnosis import about, diagnose, is_hopeless
from eksready.reconcile.draft import Draft
from eksready.reconcile.policy import Policy
from eksready.reconcile.state import Memory, Observation
from eksready.reconcile.terraform_wait import Stage, TerraformWait
from eksready.reconcile.timing import CONFIRMATION, HEAD_START, USUAL_LAG, lasted, since
from eksready.repairs import registry
from eksready.repairs.repair import ExistingAddon, Tier


def needs_the_cluster(memory: Memory, policy: Policy, now: datetime) -> bool:
    """Whether the next look should read more than EKS's descriptions of the add-ons, and Helm's records."""
    is_slow = any(_is_slow(memory.of(each.addon.name).wait, now) for each in policy.addons)
    return is_slow or beside_helm.needs_the_cluster(memory, policy, now)


def may_be_done_soon(memory: Memory, policy: Policy, now: datetime) -> bool:
    """Whether Terraform has only just begun on an add-on, and a look is still a few calls."""
    waits = (memory.of(each.addon.name).wait for each in policy.addons)
    # A deletion is not timed, so it would count as just begun for as long as it lasts.
    is_busy = any(each.stage is Stage.BUSY and each.began for each in waits)
    return is_busy and not needs_the_cluster(memory, policy, now)


def _is_slow(wait: TerraformWait, now: datetime) -> bool:
    return wait.stage is Stage.BUSY and lasted(wait.began, now) >= HEAD_START


def decide(draft: Draft, observation: Observation) -> None:
    """The run has no ending of its own: it lasts as long as Terraform, or until post takes over."""
    cluster = observation.cluster
    everything = diagnose(cluster) if cluster else Report()
    draft.events += everything.failed_rules
    beside_helm.follow(draft, observation, everything)
    for addon in observation.addons:
        guarded, before = draft.policy.guarded(addon.name), draft.memory.of(addon.name).wait
        if guarded is None or before.stage is Stage.DONE:
            continue
        applying_since = draft.policy.terraform_started or draft.memory.started
        wait = before.after(addon.status, draft.now, applying_since, guarded.deadlines)
        draft.remember(addon.name, wait=wait, stuck=False)
        report = about(everything, [addon])
        if commands := observation.blocked_creates.get(addon.name):
            draft.show([advice.association_left(addon, commands)])
        if wait.stage is Stage.BUSY and addon.status:
            draft.show_progress(addon, report.findings, wait.began)
            if cluster and _is_slow(wait, draft.now):
                _attend(draft, cluster, guarded, addon, report)
        elif wait.stage is not before.stage and addon.status:
            _end_wait(draft, guarded, addon, report)


def _end_wait(draft: Draft, guarded: GuardedAddon, addon: Addon, report: Report) -> None:
    wait = draft.memory.of(addon.name).wait
    draft.show_progress(addon, began=wait.began or draft.now)
    draft.events.append(WaitEnded(draft.cluster_name, addon.name, healthy=addon.phase == "ACTIVE"))
    if wait.stage is not Stage.FAILED or addon.status is None:
        return
    waited = format_duration(lasted(wait.began, draft.now))
    draft.say("; ".join((f"{addon.name} is {addon.status.phase} after {waited}", *map(str, addon.status.issues))))
    left = [*report.errors, *([advice.now_tainted(guarded)] if wait.creating else [])]
    draft.events.append(Remaining(frozenset({addon.address}), tuple(left)))


def _attend(draft: Draft, cluster: Cluster, guarded: GuardedAddon, addon: Addon, report: Report) -> None:
    wait = draft.memory.of(addon.name).wait
    overdue = lasted(wait.began, draft.now) > guarded.deadlines.repair
    # Where the plan did not know the values, EKS shows those that Terraform has sent.
    planned = addon if isinstance(guarded.addon.spec.configuration, Unknown) else guarded.addon
    subject = ExistingAddon(
        cluster, addon, made=draft.memory.attempts.made_to(addon.name), allowed=draft.policy.allowed
    )
    if not (wait.creating or overdue) and patches.update_will_help(cluster, planned):
        draft.reasons.append(f"what is wrong with {addon.name} is what its update is for")
        draft.take(registry.actions(subject, Tier.PODS))
        return
    # A repair that is not safe now is none of the user's business yet, so it is not even named.
    actions = [
        x for x in registry.actions(subject, Tier.WORKLOAD, Tier.PODS) if registry.of(x).safe_while_terraform_waits
    ]
    repairing = draft.within_budget(guarded, actions) and draft.works_on(actions)
    patched = bool(patches.patched_workloads(cluster, addon))
    more_to_come = draft.policy.heals_afterwards and (
        patched or any(map(draft.is_allowed, actions)) or bool(registry.actions(subject, Tier.ADDON))
    )
    draft.show(report.findings, being_repaired=more_to_come or (repairing and draft.policy.enforcing))
    undone = (advice.patch_reverted(cluster, addon, x) for x in actions if draft.memory.attempts.is_looping(x))
    draft.show(undone, being_repaired=more_to_come)

    # Terraform's wait ends in spite of a closed port, and to cut it short would taint the add-on for nothing.
    holding = Report(tuple(each for each in report.findings if each.link is not Link.CALLS))
    hopeless = not repairing and is_hopeless(holding, overdue=overdue)
    hopeless_since = since(draft.memory.of(addon.name).hopeless_since, hopeless, draft.now)
    stalled_for = draft.stalled_for(cluster, addon)
    ignored = patched and stalled_for > draft.policy.patience_for(guarded)
    stuck = ignored or lasted(hopeless_since, draft.now) >= CONFIRMATION
    draft.remember(addon.name, hopeless_since=hopeless_since, stuck=stuck)
    if stuck:
        draft.reasons.append(f"{addon.name} is stuck: {'EKS ignores its patch' if ignored else 'no repair is left'}")
    is_late = stalled_for >= min(guarded.deadlines.health_lag, USUAL_LAG)
    if is_late and addon.status and health.pods_are_healthy(addon.status):
        if patched:
            draft.show([advice.patch_ignored(cluster, addon)], being_repaired=more_to_come)
        else:
            draft.say(f"the pods of {addon.name} are healthy; waiting for EKS to notice")
