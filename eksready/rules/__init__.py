"""The rules. Each is written once, and runs at synth, on a plan and against a live cluster."""

from collections.abc import Iterable
from dataclasses import replace

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Report, Severity, worst_first
from eksready.model.unknown import Unknown
from eksready.rules.addons import (
    addon_health_issue,
    addon_stopped,
    addon_unhealthy,
    addon_unschedulable,
    auto_mode_redundant,
    fargate_unsupported,
    pods_need_restart,
    prerequisite_not_ready,
    webhook_blocks,
)
from eksready.rules.configuration import (
    configuration_conflict,
    configuration_invalid,
    configuration_misplaced,
    configuration_respelled,
    configuration_schema,
    corefile_without_ready,
    edits_overwritten,
    version_unsupported,
)
from eksready.rules.identity import (
    access_entry_exists,
    access_widened,
    addon_role_dropped,
    authentication_mode_changed,
    cluster_role_incomplete,
    identity_missing,
)
from eksready.rules.lifecycle import (
    addon_create_before_destroy,
    addon_exists,
    addon_removed,
    addon_replaced,
    addon_unordered,
    addon_version_skipped,
    cluster_deleted,
    cluster_key_changed,
    cluster_key_lost,
    cluster_logs_deleted,
    cluster_protected,
    cluster_replaced,
    cluster_unhealthy,
    compute_name_taken,
    compute_replaced,
    dependency_cycle,
    drain_blocked,
    eviction_blocked,
    image_added,
    ordering_deadlock,
    rollout_timeout_too_short,
    timeout_too_short,
    upgrade_out_of_order,
)
from eksready.rules.network import addresses_exhausted, cluster_zones_changed, networking_missing
from eksready.rules.nodes import (
    ami_unsupported,
    autoscaler_down,
    compute_unhealthy,
    karpenter_uninitialized,
    no_compute,
    nodes_cannot_join,
    nodes_full,
    nodes_may_not_join,
    nodes_not_ready,
    startup_taint_stays,
    too_few_pod_slots,
    uninitialized_nodes,
)
from eksready.rules.outcomes import OUTCOMES

# Causes come before their effects.
RULES = {
    module.RULE.name: module.RULE
    for module in (
        cluster_replaced,
        cluster_deleted,
        cluster_protected,
        cluster_key_lost,
        cluster_key_changed,
        cluster_zones_changed,
        cluster_logs_deleted,
        authentication_mode_changed,
        access_widened,
        access_entry_exists,
        cluster_unhealthy,
        upgrade_out_of_order,
        ami_unsupported,
        image_added,
        compute_name_taken,
        version_unsupported,
        addon_version_skipped,
        addon_role_dropped,
        configuration_invalid,
        configuration_misplaced,
        configuration_schema,
        corefile_without_ready,
        dependency_cycle,
        ordering_deadlock,
        cluster_role_incomplete,
        uninitialized_nodes,
        karpenter_uninitialized,
        identity_missing,
        nodes_not_ready,
        nodes_cannot_join,
        nodes_may_not_join,
        drain_blocked,
        compute_unhealthy,
        addresses_exhausted,
        startup_taint_stays,
        networking_missing,
        autoscaler_down,
        no_compute,
        webhook_blocks,
        pods_need_restart,
        fargate_unsupported,
        addon_unschedulable,
        too_few_pod_slots,
        nodes_full,
        prerequisite_not_ready,
        addon_health_issue,
        addon_unordered,
        addon_exists,
        addon_create_before_destroy,
        addon_replaced,
        addon_removed,
        compute_replaced,
        configuration_conflict,
        edits_overwritten,
        addon_stopped,
        eviction_blocked,
        timeout_too_short,
        rollout_timeout_too_short,
        auto_mode_redundant,
        configuration_respelled,
        addon_unhealthy,
    )
} | {each.name: each for each in OUTCOMES}


def evaluate(cluster: Cluster) -> Report:
    results = [
        replace(result, link=rule.link) if rule.link and isinstance(result, Finding) else result
        for rule in RULES.values()
        for result in rule.check(cluster)
    ]
    if cluster.seen.is_whole and isinstance(cluster.seen.nodes, Unknown):
        results += [
            NotChecked(x.name, cluster.address, cluster.seen.nodes.reason) for x in RULES.values() if x.needs_kubernetes
        ]
    return Report(
        _by_cause(cluster, (each for each in results if isinstance(each, Finding))),
        tuple(each for each in results if isinstance(each, NotChecked)),
    )


def _by_cause(cluster: Cluster, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Puts each effect under its first cause, and the worst causes first."""
    addons = {addon.address for addon in cluster.installations}
    families: list[list[Finding]] = []
    failed: set[str] = set()
    for finding in findings:
        # Most findings can have no cause among those before them, and need not be compared with each.
        for family in () if failed.isdisjoint(RULES[finding.rule].caused_by) else families:
            if any(_explains(cause, finding, cause.subject in addons) for cause in family):
                family.append(replace(finding, effect=True))
                break
        else:
            families.append([finding])
        if finding.severity is Severity.ERROR:
            failed.add(finding.rule)
    return worst_first(families)


def _explains(cause: Finding, effect: Finding, about_an_addon: bool) -> bool:
    if effect.independent:
        return False
    reaches = not about_an_addon if cause.affects is None else effect.subject in cause.affects
    related = cause.subject == effect.subject or reaches
    return related and cause.severity is Severity.ERROR and cause.rule in RULES[effect.rule].caused_by
