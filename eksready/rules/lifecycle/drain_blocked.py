from collections.abc import Iterator

from eksready.analysis import groups, installations
from eksready.analysis.budgets import Blockage, at_next_update, blockages, is_leaving
from eksready.model.cluster import Cluster
from eksready.model.compute import HealthIssue
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "drain-blocked"


def check(cluster: Cluster) -> Iterator[Result]:
    budgets, nodes = cluster.seen.budgets, cluster.seen.nodes
    if budgets is None:
        return
    if isinstance(budgets, Unknown):
        yield NotChecked(NAME, cluster.address, budgets.reason)
    elif isinstance(nodes, Unknown):
        yield NotChecked(NAME, cluster.address, nodes.reason)
    else:
        now = blockages(cluster, budgets, {node.name for node in nodes if is_leaving(node)})
        yield from (_under_way(cluster, each) for each in now)
        named = {str(each.budget) for each in now}
        yield from (_to_come(cluster, x) for x in at_next_update(cluster, budgets) if str(x.budget) not in named)
        for group in cluster.node_groups:
            if group.status and isinstance(errors := group.status.update_errors, Unknown):
                yield NotChecked(NAME, group.address, f"whether its last update failed: {errors.reason}")


def _under_way(cluster: Cluster, blockage: Blockage) -> Finding:
    node = blockage.pods[0].pod.node
    if not blockage.permanent:
        message = f"The drain of {node} has to wait for a disruption budget."
        return Finding(NAME, Severity.NOTE, _subject(blockage), message, (str(blockage),), converging=True)
    message = f"The drain of {node} cannot finish, because {blockage.pods[0]} may not be evicted."
    affected = frozenset(_failed_updates(cluster, blockage)) | _owners(cluster, blockage)
    return Finding(NAME, Severity.ERROR, _subject(blockage), message, (str(blockage),), blockage.fix, affects=affected)


def _to_come(cluster: Cluster, blockage: Blockage) -> Finding:
    failed = _failed_updates(cluster, blockage)
    message = f"A node update or removal will stop at {blockage.pods[0]}, which may not be evicted."
    severity = Severity.ERROR if failed else Severity.WARNING
    evidence = (str(blockage), *(f"the update of {group} failed with {issue}" for group, issue in failed.items()))
    return Finding(NAME, severity, _subject(blockage), message, evidence, blockage.fix, affects=frozenset(failed))


def _subject(blockage: Blockage) -> str:
    return f"disruption budget {blockage.budget}"


def _failed_updates(cluster: Cluster, blockage: Blockage) -> dict[str, HealthIssue]:
    """The groups whose update failed on an eviction, and on whose nodes this budget holds a pod."""
    blocked_nodes = {each.pod.node for each in blockage.pods}
    return {
        group.address: issue
        for group in cluster.node_groups
        if group.status
        for issue in (*group.status.issues, *known_or(group.status.update_errors, ()))
        if issue.code == "PodEvictionFailure"
        and any(node.name in blocked_nodes for node in groups.nodes_of(cluster, group))
    }


def _owners(cluster: Cluster, blockage: Blockage) -> frozenset[str]:
    """The add-ons whose evicted pods are the ones that the budget is waiting for."""
    waiting = {each.pod.uid for each in blockage.budget.pods if each.pod.unschedulable}
    return frozenset(
        addon.address
        for addon in installations.with_known_pods(cluster)
        if addon.status and not isinstance(addon.status.workloads, Unknown)
        if any(pod.uid in waiting for workload in addon.status.workloads for pod in workload.pods)
    )


RULE = Rule(
    NAME,
    "A disruption budget keeps a pod on a node that is, or will be, drained.",
    "A budget never gives way when it allows no unavailable pod, when another budget selects the same pod, when "
    "Kubernetes cannot count its pods, or when it waits for a pod that keeps failing or that no node will take. That "
    "is an error on a cordoned node or after an update that ended in PodEvictionFailure, and otherwise a warning about "
    "the next update. A budget that only waits for a pod to start gives a note.",
    check,
    concern=Concern.COMPUTE,
)
