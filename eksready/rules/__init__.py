"""The rules. Each is written once, and runs at synth, on a plan and against a live cluster."""

from collections.abc import Iterable
from dataclasses import replace

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Report, Severity
from eksready.rules import (
    addon_unhealthy,
    addon_unschedulable,
    configuration_invalid,
    dependency_cycle,
    fargate_unsupported,
    no_compute,
    nodes_cannot_join,
    prerequisite_not_ready,
)

# Causes come before their effects.
RULES = {
    module.RULE.name: module.RULE
    for module in (
        configuration_invalid,
        dependency_cycle,
        nodes_cannot_join,
        no_compute,
        fargate_unsupported,
        addon_unschedulable,
        prerequisite_not_ready,
        addon_unhealthy,
    )
}


def evaluate(cluster: Cluster) -> Report:
    results = [result for rule in RULES.values() for result in rule.check(cluster)]
    return Report(
        _by_cause(cluster, (each for each in results if isinstance(each, Finding))),
        tuple(each for each in results if isinstance(each, NotChecked)),
    )


def _by_cause(cluster: Cluster, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Puts each effect under its first cause, and the worst causes first."""
    addons = {addon.address for addon in cluster.addons}
    families: list[list[Finding]] = []
    for finding in findings:
        for family in families:
            if any(_explains(cause, finding, cause.subject in addons) for cause in family):
                family.append(replace(finding, effect=True))
                break
        else:
            families.append([finding])
    families.sort(key=lambda family: min(list(Severity).index(each.severity) for each in family))
    return tuple(finding for family in families for finding in family)


def _explains(cause: Finding, effect: Finding, about_an_addon: bool) -> bool:
    related = cause.subject == effect.subject or not about_an_addon
    return related and cause.severity is Severity.ERROR and cause.rule in RULES[effect.rule].caused_by
