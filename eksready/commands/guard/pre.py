"""Before a wave is created: wait for what is converging, and stop for what is not, while nothing can be tainted."""

from dataclasses import replace
from datetime import datetime, timedelta

from eksready import rules
from eksready.analysis import health, stuck_nodes
from eksready.catalogue import traits_of
from eksready.clock import format_duration
from eksready.commands.guard import edits, undeclared
from eksready.errors import EksreadyError
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.reconcile.context import CONFIRMATION, Context
from eksready.repairs import release_association, restart_pods
from eksready.repairs.replace_node import Replacer

_ABOUT_STUCK_NODES = ("uninitialized-nodes", "karpenter-uninitialized", "startup-taint-stays")
# A pod that has been deleted takes this long to come back and do its work.
_RESTART = timedelta(seconds=45)


def run(context: Context) -> None:
    """Returns when the wave may go ahead, and raises otherwise."""
    started, failing_since = context.clock.now(), None
    patience = max(each.deadlines.nodes for each in context.spec.addons)
    replacer, restarted_at = Replacer(context.connection, context.repairer, context.console.say), None
    for cluster in map(_less_own_taints, context.readings(planned=True)):
        now, wave = context.clock.now(), context.wave(cluster)
        _require_values_kept(context, wave)
        report = context.judge(cluster, wave)
        findings = _excuse_existing_trouble(context, cluster, report.findings)
        errors = [each for each in findings if each.severity is Severity.ERROR]
        # An update that may be the cure has nothing to wait for.
        excused = {addon.address for addon in wave if _is_ill(addon)}
        waits = [each for each in findings if each.converging and each.subject not in excused]
        context.console.show([*findings, *_stuck_nodes(cluster, findings)])
        replacing = replacer.step(cluster) and now - started <= patience
        if not context.enforcing or not (errors or waits or replacing):
            context.console.show((), report.not_checked)
            try:
                edits.look_after(context, cluster)
            except edits.NoCopyError as error:
                raise _stop(context, str(error)) from error
            if context.spec.owns_associations:
                context.repairer.run(
                    x for addon in wave for x in release_association.propose(context.connection, addon)
                )
            return
        # Terraform is done with the earlier waves, so their pods may be restarted.
        prerequisites = (addon for addon in cluster.addons if addon not in wave)
        repaired = context.repairer.run(x for addon in prerequisites for x in restart_pods.propose(cluster, addon))
        restarted_at = now if repaired else restarted_at
        mending = replacing or (restarted_at is not None and now - restarted_at < _RESTART)
        failing_since = (failing_since or now) if errors and not mending else None
        if _confirmed(failing_since, now):
            raise _stop(context, errors[0].message)
        if now - started > patience:
            first = (errors or waits)[0]
            waited = f"After {format_duration(patience)}: {first.message} ({'; '.join(first.evidence)})"
            raise _stop(context, f"{waited} If it only needs longer, raise the nodes timeout.")


def _require_values_kept(context: Context, wave: list[Addon]) -> None:
    for addon in wave:
        guarded = context.spec.guarded(addon.name)
        if guarded and (paths := undeclared.about_to_be_erased(guarded, addon)):
            raise _stop(
                context,
                f"{addon.name} has values in EKS that are not in the code ({', '.join(paths)}), and those that synth "
                "has derived for it would replace them. Repeat them in its configuration, or drop them with "
                "configuration={}.",
            )


def _less_own_taints(cluster: Cluster) -> Cluster:
    """A CSI driver removes its own start-up taint, so to wait for that before creating it would be to wait for ever."""
    keys = {traits_of(addon).startup_taint for addon in cluster.addons if addon.status is None} - {""}
    if not keys or isinstance(cluster.seen.nodes, Unknown):
        return cluster
    hosts = (
        replace(x.host, taints=tuple(t for t in known_or(x.host.taints, ()) if t.key not in keys))
        for x in cluster.seen.nodes
    )
    return replace(
        cluster,
        status=replace(
            cluster.seen, nodes=tuple(replace(x, host=host) for x, host in zip(cluster.seen.nodes, hosts, strict=True))
        ),
    )


def _stuck_nodes(cluster: Cluster, shown: list[Finding]) -> list[Finding]:
    """What the wave's own findings leave out. Stuck nodes are worth a warning even when it can do without them."""
    if not stuck_nodes.uninitialized(cluster).stuck and not stuck_nodes.awaiting_drivers(cluster):
        return []
    said = {each.rule for each in shown}
    errors = [x for x in rules.evaluate(cluster).errors if x.rule in _ABOUT_STUCK_NODES and x.rule not in said]
    if "cluster-role-incomplete" in said:
        return errors
    return [replace(each, severity=Severity.WARNING, effect=False) for each in errors]


def _confirmed(failing_since: datetime | None, now: datetime) -> bool:
    return failing_since is not None and now - failing_since >= CONFIRMATION


def _stop(context: Context, reason: str) -> EksreadyError:
    names = ", ".join(each.addon.name for each in context.spec.addons)
    reason = context.console.secrets.text(reason)
    return EksreadyError(f"{reason} Stopped before creating or changing {names}, so no add-on is tainted.")


def _is_ill(addon: Addon) -> bool:
    return addon.status is not None and not health.is_healthy(addon.status)


def _excuse_existing_trouble(context: Context, cluster: Cluster, findings: tuple[Finding, ...]) -> list[Finding]:
    """An error blocks a new add-on, and an update that would cause it. One that is there already does not."""
    wave = context.wave(cluster)
    as_it_is = replace(cluster, addons=tuple(_as_it_is(addon) for addon in cluster.addons))
    existing = [addon for addon in context.wave(as_it_is) if addon.status]
    already = {(each.rule, each.subject) for each in context.judge(as_it_is, existing).errors}
    ill = {addon.address for addon in wave if _is_ill(addon)}
    addresses = {addon.address for addon in wave}

    def excused(finding: Finding) -> bool:
        if finding.rule == "configuration-invalid":
            return False
        # A cause among the nodes blocks only through its effect on an add-on.
        return finding.subject not in addresses or finding.subject in ill or (finding.rule, finding.subject) in already

    blocked = any(each.severity is Severity.ERROR and not excused(each) for each in findings)
    return [
        replace(each, severity=Severity.WARNING)
        if each.severity is Severity.ERROR and excused(each) and (each.subject in addresses or not blocked)
        else each
        for each in findings
    ]


def _as_it_is(addon: Addon) -> Addon:
    """The add-on as if the update changed nothing."""
    if addon.status is None:
        return addon
    return replace(
        addon, spec=replace(addon.spec, version=addon.status.version, configuration=addon.status.configuration)
    )
