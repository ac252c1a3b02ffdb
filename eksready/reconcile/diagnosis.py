"""What the rules say of the add-ons that a run is for, and whether waiting could change that."""

from collections.abc import Iterable
from dataclasses import replace

from eksready import rules
from eksready.analysis import release_health
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, Report, Severity, with_effects, worst_first
from eksready.model.installations import Installation
from eksready.repairs import registry


def diagnose(cluster: Cluster) -> Report:
    """What the rules say of a live cluster, with fixes that are ready to show."""
    return registry.with_heal_options(rules.evaluate(cluster))


def for_the_cluster(cluster: Cluster, report: Report) -> Report:
    """An application that Helm has deployed and that fails later is its owner's trouble, and only a warning here."""
    mild = {
        each.address
        for each in cluster.releases
        if each.status and each.status.is_settled and release_health.is_application(cluster, each)
    }
    if not any(each.subject in mild for each in report.errors):
        return report
    findings = (
        replace(x, severity=Severity.WARNING) if x.subject in mild and x.severity is Severity.ERROR else x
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
