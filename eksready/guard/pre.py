"""Before a wave is created: wait for what is converging, and stop for what is not, while nothing can be tainted."""

from dataclasses import replace
from datetime import datetime

from eksready.analysis import health
from eksready.clock import format_duration
from eksready.errors import EksreadyError
from eksready.guard.context import CONFIRMATION, Context
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.repairs import restart_pods


def run(context: Context) -> None:
    """Returns when the wave may go ahead, and raises otherwise."""
    started, failing_since = context.clock.now(), None
    patience = max(each.deadlines.nodes for each in context.spec.addons)
    for cluster in context.readings(planned=True):
        now, wave = context.clock.now(), context.wave(cluster)
        report = context.judge(cluster, wave)
        findings = _excuse_existing_trouble(context, cluster, report.findings)
        errors = [each for each in findings if each.severity is Severity.ERROR]
        # An update that may be the cure has nothing to wait for.
        excused = {addon.address for addon in wave if _is_ill(addon)}
        waits = [each for each in findings if each.converging and each.subject not in excused]
        context.console.show(findings)
        if not context.enforcing or not (errors or waits):
            context.console.show((), report.not_checked)
            return
        # Terraform is done with the earlier waves, so their pods may be restarted.
        prerequisites = (addon for addon in cluster.addons if addon not in wave)
        repaired = context.repairer.run(x for addon in prerequisites for x in restart_pods.propose(cluster, addon))
        failing_since = (failing_since or now) if errors and not repaired else None
        if _confirmed(failing_since, now):
            raise _stop(context, errors[0].message)
        if now - started > patience:
            first = (errors or waits)[0]
            waited = f"After {format_duration(patience)}: {first.message} ({'; '.join(first.evidence)})"
            raise _stop(context, f"{waited} If it only needs longer, raise the nodes timeout.")


def _confirmed(failing_since: datetime | None, now: datetime) -> bool:
    return failing_since is not None and now - failing_since >= CONFIRMATION


def _stop(context: Context, reason: str) -> EksreadyError:
    names = ", ".join(each.addon.name for each in context.spec.addons)
    return EksreadyError(f"{reason} Stopped before creating or changing {names}, so no add-on is tainted.")


def _is_ill(addon: Addon) -> bool:
    return addon.state is not None and not health.is_healthy(addon.state)


def _excuse_existing_trouble(context: Context, cluster: Cluster, findings: tuple[Finding, ...]) -> list[Finding]:
    """An error blocks a new add-on, and an update that would cause it. One that is there already does not."""
    wave = context.wave(cluster)
    as_it_is = replace(cluster, addons=tuple(_as_it_is(addon) for addon in cluster.addons))
    existing = [addon for addon in context.wave(as_it_is) if addon.state]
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
    if addon.state is None:
        return addon
    return replace(addon, version=addon.state.version, configuration=addon.state.configuration)
