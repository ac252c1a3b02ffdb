"""The step before Terraform begins on a wave: wait for what is converging, and stop for what is not."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from eksready import rules
from eksready.analysis import health, stuck_nodes, undeclared
from eksready.catalogue import traits_of
from eksready.clock import format_duration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.events import Remaining, WaitEnded
from eksready.model.findings import Finding, Link, Report, Severity
from eksready.model.installations import Installation
from eksready.model.releases import Release
from eksready.model.unknown import Unknown, known_or
from eksready.reconcile import node_rounds
from eksready.reconcile.diagnosis import about, diagnose
from eksready.reconcile.draft import Draft
from eksready.reconcile.state import Ending, Observation
from eksready.reconcile.timing import CONFIRMATION, lasted, since
from eksready.repairs import registry
from eksready.repairs.repair import ExistingAddon, Tier

# A pod that has been deleted takes this long to come back and do its work.
_RESTART = timedelta(seconds=45)
# Someone else's operation on a release may be about to end. If not, it is most likely a deploy that was killed.
_ANOTHER_OPERATION = timedelta(seconds=30)


def decide(draft: Draft, observation: Observation) -> Ending | None:
    assert observation.cluster is not None
    wave: tuple[Addon | Release, ...]
    cluster, wave = _less_own_taints(observation.cluster), (*observation.addons, *observation.releases)
    if erased := _values_at_stake(draft, observation.addons):
        return Ending(cluster, erased)
    everything = diagnose(cluster)
    draft.events += everything.failed_rules
    report = about(everything, wave)
    findings = _excuse_existing_trouble(cluster, wave, report.findings)
    errors = [each for each in findings if each.severity is Severity.ERROR]
    # An update that may be the cure has nothing to wait for.
    excused = {addon.address for addon in wave if _is_sick(addon)}
    waits = [x for x in findings if x.converging and (x.subject not in excused or x.link is Link.REQUEST)]
    patience = max(each.nodes for each in draft.policy.deadlines)
    replacing = draft.waited <= patience and node_rounds.go_on(draft, cluster, observation.tenants)
    goes_ahead = not draft.policy.enforcing or not (errors or waits or replacing)
    mending = not goes_ahead and (_restart_prerequisites(draft, cluster) or replacing)
    draft.show([*findings, *_stuck_nodes(cluster, everything, findings)], being_repaired=mending)
    if goes_ahead:
        draft.events += (*report.not_checked, *(WaitEnded(draft.cluster_name, addon.name) for addon in wave))
        for addon in (x for x in cluster.addons if x not in wave and draft.memory.of(x.name).last_repaired):
            draft.events.append(WaitEnded(draft.cluster_name, addon.name, healthy=not _is_sick(addon)))
        return Ending(cluster)
    for each in wave:
        if own := about(Report(tuple(findings)), [each]).findings:
            draft.show_progress(each, own)
        else:
            draft.events.append(WaitEnded(draft.cluster_name, each.name))
    draft.memory = replace(
        draft.memory, failing_since=since(draft.memory.failing_since, errors and not mending, draft.now)
    )
    if lasted(draft.memory.failing_since, draft.now) >= CONFIRMATION:
        failure = errors[0].message
    elif draft.waited > _ANOTHER_OPERATION and (lock := next((x for x in waits if x.link is Link.REQUEST), None)):
        failure = lock.message
    elif draft.waited > patience:
        first = (errors or waits)[0]
        lines = (f"After {format_duration(patience)}: {first.message}", *(f"  {each}" for each in first.evidence))
        failure = "\n".join((*lines, "If it only needs longer, raise the nodes timeout."))
    else:
        draft.reasons.append(
            f"waiting for {', '.join(dict.fromkeys(x.rule for x in (*errors, *waits))) or 'new nodes'}"
        )
        return None
    draft.events.append(Remaining(frozenset(addon.address for addon in wave), tuple(errors or waits)))
    return Ending(cluster, failure)


def _restart_prerequisites(draft: Draft, cluster: Cluster) -> bool:
    """Terraform is done with the earlier waves, so their pods may go. Returns whether any may still be coming back."""
    earlier = [addon for addon in cluster.addons if not draft.policy.guarded(addon.name)]
    taken = draft.take(x for addon in earlier for x in registry.actions(ExistingAddon(cluster, addon), Tier.PODS))
    times = (draft.memory.of(addon.name).last_repaired for addon in earlier)
    return taken or any(each and draft.now - each < _RESTART for each in times)


def _values_at_stake(draft: Draft, wave: tuple[Addon, ...]) -> str:
    for addon in wave:
        guarded = draft.policy.guarded(addon.name)
        if guarded and (paths := undeclared.about_to_be_erased(guarded, addon)):
            return (
                f"{addon.name} has values in EKS that are not in the code ({', '.join(paths)}), and those that synth "
                "has derived for it would replace them.\n"
                "Repeat them in its configuration, or drop them with configuration={}."
            )
    return ""


def _less_own_taints(cluster: Cluster) -> Cluster:
    """A CSI driver removes its own start-up taint, so to wait for that before creating it would be to wait for ever."""
    keys = {traits_of(addon).startup_taint for addon in cluster.addons if addon.status is None} - {""}
    if not keys or isinstance(cluster.seen.nodes, Unknown):
        return cluster
    hosts = (
        replace(x.host, taints=tuple(t for t in known_or(x.host.taints, ()) if t.key not in keys))
        for x in cluster.seen.nodes
    )
    nodes = tuple(replace(x, host=host) for x, host in zip(cluster.seen.nodes, hosts, strict=True))
    return replace(cluster, status=replace(cluster.seen, nodes=nodes))


def _stuck_nodes(cluster: Cluster, everything: Report, shown: list[Finding]) -> list[Finding]:
    """What the wave's own findings leave out. Stuck nodes are worth a warning even when it can do without them."""
    if not stuck_nodes.uninitialized(cluster).stuck and not stuck_nodes.awaiting_drivers(cluster):
        return []
    said = {each.rule for each in shown if each.link is Link.NODE_START}
    errors = [x for x in everything.errors if x.link is Link.NODE_START and x.rule not in said]
    return [x if said and x.effect else replace(x, severity=Severity.WARNING, effect=False) for x in errors]


def _is_sick(addon: Installation) -> bool:
    return addon.status is not None and not health.is_healthy(addon.status)


def _excuse_existing_trouble(
    cluster: Cluster, wave: Sequence[Installation], findings: tuple[Finding, ...]
) -> list[Finding]:
    """An error blocks a new add-on, and an update that would cause it. One that is there already does not."""
    if not any(each.severity is Severity.ERROR for each in findings):
        return list(findings)
    as_it_is = replace(cluster, addons=tuple(addon.as_it_is() for addon in cluster.addons))
    running = (replace(x, applied=True) if x.status else x for x in cluster.self_managed)
    as_it_is = replace(as_it_is, self_managed=tuple(running))
    existing = [addon for addon in wave if addon.status]
    already = {(each.rule, each.subject) for each in about(rules.evaluate(as_it_is), existing).errors}
    sick = {addon.address for addon in wave if _is_sick(addon)}
    addresses = {addon.address for addon in wave}

    def excused(finding: Finding) -> bool:
        if finding.link is Link.REQUEST:
            return False
        # A cause among the nodes blocks only through its effect on an add-on.
        return finding.subject not in addresses or finding.subject in sick or (finding.rule, finding.subject) in already

    blocked = any(each.severity is Severity.ERROR and not excused(each) for each in findings)
    return [
        replace(each, severity=Severity.WARNING)
        if each.severity is Severity.ERROR and excused(each) and (each.subject in addresses or not blocked)
        else each
        for each in findings
    ]
