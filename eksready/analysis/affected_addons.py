"""Which add-ons suffer from a fault of some nodes, so that a report blames the nodes for those alone."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from eksready.analysis import health, installations, pools
from eksready.analysis.fit import ANY_POD, fit
from eksready.analysis.groups import has_autoscaler, hosts_of
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import deployments_of
from eksready.model.cluster import Cluster
from eksready.model.compute import Node, NodeGroup
from eksready.model.installations import Installation, Workload
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import Unknown, known_or


def affected_by(cluster: Cluster, nodes: Iterable[Node]) -> frozenset[str]:
    """The addresses of add-ons with a sick pod on these nodes, or with pods that they would take if they were well."""
    nodes = tuple(nodes)
    names = {node.name for node in nodes}
    found = set()
    for addon in installations.with_known_pods(cluster):
        sick = health.unhealthy_workloads(addon.status)
        unplaced = _unplaced(known_or(deployments_of(addon), ()))
        if any(not pod.ready and pod.node in names for each in sick for pod in each.pods) or any(
            fit(pod, node.host).but_for_lifecycle_taints for pod in unplaced for node in nodes
        ):
            found.add(addon.address)
    return frozenset(found)


def stranded_without(cluster: Cluster, groups: Collection[NodeGroup]) -> frozenset[str]:
    """The addresses of add-ons whose pods have nothing else to count on, if these groups give no node."""
    rest = replace(cluster, node_groups=tuple(each for each in cluster.node_groups if each not in groups))
    return frozenset(
        addon.address for addon in installations.with_known_pods(cluster) if _is_stranded(rest, groups, addon)
    )


def _is_stranded(rest: Cluster, groups: Collection[NodeGroup], addon: Installation) -> bool:
    deployments, useless = deployments_of(addon), {Outlook.NOWHERE}
    if not (has_autoscaler(rest) or any(not pools.why_idle(rest, pool) for pool in rest.node_pools)):
        useless.add(Outlook.ON_DEMAND)
    # Compute that we cannot see has not helped pods that the scheduler has refused.
    if any(pod.unschedulable for each in known_or(deployments, ()) for pod in each.pods):
        useless.add(Outlook.UNKNOWN)
    for pod in [ANY_POD] if isinstance(deployments, Unknown) else _unplaced(deployments):
        elsewhere = place(rest, pod)
        # A group that would refuse the pod is no loss to it, unless the cluster has nothing else.
        missed = any(fit(pod, host).but_for_lifecycle_taints for group in groups for host in hosts_of(group))
        if elsewhere.outlook in useless and (missed or not any(each.host for each in elsewhere.options)):
            return True
    return False


def _unplaced(deployments: Iterable[Workload]) -> list[PodSpec]:
    return [
        each.pod
        for each in deployments
        if not each.healthy and (not each.pods or any(pod.unschedulable for pod in each.pods))
    ]
