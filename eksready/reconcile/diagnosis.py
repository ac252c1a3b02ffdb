"""What the rules say of the add-ons that a run is for, and whether waiting could change that."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta

from eksready import rules
from eksready.analysis import release_health
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, Report, Severity, with_effects, worst_first
from eksready.model.installations import Installation
from eksready.reconcile import common_causes, proofs
from eksready.repairs import registry
from eksready.rules.addons import addon_unschedulable, claim_unbound, release_unhealthy, webhook_blocks
from eksready.rules.lifecycle import release_failed, release_locked
from eksready.rules.network import load_balancer_pending

_ABANDONED = timedelta(days=1)
# Of a release whose workloads serve, these can speak only of its record, its hooks and what else Helm waited for.
_OF_A_DEPLOY = frozenset(
    each.NAME
    for each in (
        *(release_failed, release_locked, release_unhealthy, addon_unschedulable),
        *(claim_unbound, load_balancer_pending, webhook_blocks),
    )
)


def diagnose(cluster: Cluster) -> Report:
    """What the rules say of a live cluster, with fixes that are ready to show."""
    return registry.with_heal_options(rules.evaluate(cluster))


def for_the_cluster(cluster: Cluster, report: Report, *, before_upgrade: bool = False) -> Report:
    """Makes warnings of what is only a release's owner's trouble, and reports each cause once.

    A deploy that is under way, or has just failed, is what a reader most likely asks about, so its errors stay.
    """
    applications, serving = set(), set()
    for release in cluster.releases:
        status = release.status
        if status is None or not (before_upgrade or status.is_settled or status.unchanged_for > _ABANDONED):
            continue
        if release_health.is_application(cluster, release):
            applications.add(release.address)
        elif not status.is_settled and release_health.runs_as_it_should(status):
            serving.add(release.address)
    report = proofs.undisputed(cluster, report)
    return common_causes.gathered(
        _as_warnings(report, lambda x: x.subject in applications or (x.subject in serving and x.rule in _OF_A_DEPLOY))
    )


def for_a_plan(cluster: Cluster, report: Report) -> Report:
    """A release that the plan does not have is read only to explain what it does to those that the plan has."""
    others = {each.address for each in cluster.releases if each.applied}
    return _as_warnings(report, lambda finding: finding.subject in others)


def _as_warnings(report: Report, is_mild: Callable[[Finding], bool]) -> Report:
    if not any(map(is_mild, report.errors)):
        return report
    findings = (
        replace(x, severity=Severity.WARNING) if x.severity is Severity.ERROR and is_mild(x) else x
        for x in report.findings
    )
    return replace(report, findings=worst_first(with_effects(findings)))


def about(report: Report, addons: Iterable[Installation]) -> Report:
    """The findings about these, under the causes that they follow from. A failed rule concerns them all."""
    subjects = {addon.address for addon in addons}
    kept: list[Finding] = []
    cause = None
    for finding in report.findings:
        if not finding.effect:
            cause = finding
        if finding.subject in subjects:
            kept += [cause, finding] if cause and finding.effect and cause not in kept else [finding]
    return Report(
        tuple(kept), tuple(each for each in report.not_checked if each.rule_failed or each.subject in subjects)
    )


def is_hopeless(report: Report, *, overdue: bool) -> bool:
    """A cause that has a name will not pass by itself. Pods that merely fail get the whole repair budget."""
    if not all(each.may_clear for each in report.errors):
        return True
    node_is_coming = any(each.link is Link.PLACEMENT for each in report.findings)
    return overdue and bool(report.errors) and not node_is_coming
