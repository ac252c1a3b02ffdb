"""The step once Terraform no longer waits: repair add-ons until they and the releases stay healthy, or give up."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from eksready.analysis import health, patches, stuck_nodes
from eksready.clock import format_duration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.events import Remaining, WaitEnded
from eksready.model.findings import Finding, Link, Report, Severity
from eksready.model.guard_input import GuardedAddon
from eksready.model.releases import Release
from eksready.reconcile import advice, after_helm
from eksready.reconcile.diagnosis import about, diagnose, is_hopeless
from eksready.reconcile.draft import Draft
from eksready.reconcile.state import Ending, Observation
from eksready.reconcile.timing import CONFIRMATION, USUAL_LAG, lasted, since
from eksready.repairs import registry
from eksready.repairs.repair import ExistingAddon, Tier

_HEALTHY_LOOKS = 2


def decide(draft: Draft, observation: Observation) -> Ending | None:
    assert observation.cluster is not None
    cluster, policy, updating = observation.cluster, draft.policy, draft.memory.attempts.updates
    down = [x for x in observation.addons if not (x.status and health.is_serving(x.status)) or x.name in updating]
    has_doubts = any(not (x.status and health.is_healthy(x.status)) for x in observation.releases)
    everything = diagnose(cluster) if down or has_doubts or cluster.network else Report()
    cut_off = {each.subject for each in everything.errors if each.link is Link.CALLS}
    sick = [each for each in observation.addons if each in down or each.address in cut_off]
    draft.events += everything.failed_rules
    dead_ends: dict[str, Finding] = {}
    ailing = [x for x in observation.releases if after_helm.is_sick(draft, x, is_cut_off=x.address in cut_off)]
    releases_are_stuck = [after_helm.follow(draft, x, everything, is_sick=x in ailing) for x in observation.releases]
    repairing, stuck = False, bool(sick or ailing) and all(releases_are_stuck)
    for addon in observation.addons:
        guarded = policy.guarded(addon.name)
        assert guarded is not None
        report = about(everything, [addon] if addon in sick else [])
        outcome = addon.name in updating or _repair(draft, cluster, guarded, addon, is_sick=addon in sick)
        if isinstance(outcome, Finding) and addon in sick:
            dead_ends[addon.name] = outcome
        at_work = outcome is True or _awaits_its_taint(draft, cluster, guarded)
        draft.show_progress(addon, report.findings)
        draft.show(report.findings, being_repaired=(at_work and policy.enforcing) or addon.name in dead_ends)
        repairing |= at_work
        # One add-on's dead end is no reason to abandon another that is on its way.
        stuck &= addon not in sick or addon.name in dead_ends or _is_stuck(draft, cluster, guarded, addon, report)

    healthy_looks = 0 if sick or ailing or repairing else draft.memory.healthy_looks + 1
    failing_since = since(draft.memory.failing_since, stuck and not repairing, draft.now)
    draft.memory = replace(draft.memory, healthy_looks=healthy_looks, failing_since=failing_since)
    limit = max(each.repair + each.health_lag for each in policy.deadlines)
    gave_up = draft.waited > limit or lasted(failing_since, draft.now) >= CONFIRMATION
    if healthy_looks < _HEALTHY_LOOKS and not gave_up and policy.enforcing:
        state = "a repair is at work" if repairing else "no repair is left" if stuck else "waiting"
        draft.reasons.append(f"{state}; not healthy: {', '.join(x.name for x in (*sick, *ailing)) or 'none'}")
        return None
    ending = _end(draft, cluster, observation.addons, sick, about(everything, sick), dead_ends)
    ending = after_helm.end(draft, ending, observation.releases, ailing, everything)
    return replace(ending, failure=_failure(draft, (*sick, *ailing)))


def _repair(draft: Draft, cluster: Cluster, guarded: GuardedAddon, addon: Addon, *, is_sick: bool) -> bool | Finding:
    """Takes the gentlest repair that may work. Returns whether one is at work, or the dead end if none can be."""
    if addon.status is None:
        return False
    policy, attempts = draft.policy, draft.memory.attempts
    stalled_for, patience = draft.stalled_for(cluster, addon), policy.patience_for(guarded)
    subject = ExistingAddon(
        cluster,
        addon,
        stalled=stalled_for > min(patience, USUAL_LAG),
        made=attempts.made_to(addon.name),
        allowed=policy.allowed,
        approved_values=policy.approved_values.get(addon.name),
    )
    updates, direct = registry.actions(subject, Tier.ADDON), registry.actions(subject, Tier.WORKLOAD, Tier.PODS)
    # Making a patch last is not limited by the budget: EKS's lag may have used that up.
    within_budget = not is_sick or draft.within_budget(guarded, [*updates, *direct])
    # The direct repairs serve where the configuration is Terraform's, or EKS refuses an update for now.
    if within_budget and draft.works_on(updates, direct):
        return True
    looping = next(filter(attempts.is_looping, direct), None)
    ignored = stalled_for > patience and patches.patched_workloads(cluster, addon)
    if not (addon.status.phase.endswith("_FAILED") or looping or ignored):
        return False
    last_resort = registry.actions(subject, Tier.LAST_RESORT)
    within_budget = within_budget and draft.within_budget(guarded, last_resort)
    if within_budget and draft.works_on(last_resort):
        return True
    forbidden = next((x.repair for x in (*updates, *last_resort) if x.repair not in policy.allowed), "")
    return advice.dead_end(cluster, addon, looping, forbidden)


def _awaits_its_taint(draft: Draft, cluster: Cluster, guarded: GuardedAddon) -> bool:
    """A CSI driver whose pods have been restarted is healthy before it has removed its start-up taint."""
    repaired = draft.memory.of(guarded.addon.name).last_repaired
    recently = repaired is not None and draft.now - repaired < (draft.policy.patience or USUAL_LAG)
    return recently and guarded.addon.name in stuck_nodes.awaiting_drivers(cluster)


def _is_stuck(draft: Draft, cluster: Cluster, guarded: GuardedAddon, addon: Addon, report: Report) -> bool:
    if addon.status is None or addon.status.phase.endswith("_FAILED"):
        return True
    overdue = draft.waited > guarded.deadlines.repair
    if addon.status.phase == "UPDATING" and not overdue and patches.update_will_help(cluster, addon):
        return False
    return is_hopeless(report, overdue=overdue)


def _end(
    draft: Draft,
    cluster: Cluster,
    addons: tuple[Addon, ...],
    sick: list[Addon],
    report: Report,
    dead_ends: dict[str, Finding],
) -> Ending:
    left = tuple(x for addon in addons for x in _advice(draft, cluster, addon, dead_ends.get(addon.name)))
    # A run that only looks has not waited, so what it sees may still pass.
    blamed = {each.subject for each in (*report.findings, *left) if each.severity is Severity.ERROR}
    unexplained = (each for each in sick if each.address not in blamed and draft.policy.enforcing)
    left += tuple(advice.still_sick(cluster, each, draft.waited) for each in unexplained)
    draft.release += addons
    draft.events += (WaitEnded(draft.cluster_name, addon.name, healthy=addon not in sick) for addon in addons)
    draft.events.append(Remaining(frozenset(addon.address for addon in addons), (*report.findings, *left)))
    return Ending(cluster, sick=tuple(sick), causes=report.findings, advice=left)


def _failure(draft: Draft, sick: Iterable[Addon | Release]) -> str:
    states = ", ".join(f"{x.name} is {x.phase}{' but not ready' * (x.phase == 'deployed')}" for x in sick)
    return f"Not healthy after {format_duration(draft.waited)}: {states}." if states else ""


def _advice(draft: Draft, cluster: Cluster, addon: Addon, dead_end: Finding | None) -> Iterator[Finding]:
    if dead_end:
        yield dead_end
    elif patches.patched_workloads(cluster, addon):
        yield advice.patch_not_in_code(cluster, addon)
    if changes := [each.after for each in draft.memory.attempts.made_to(addon.name) if each.outside_code]:
        yield advice.updated_outside_code(cluster, addon, changes)
