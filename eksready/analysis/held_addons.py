"""Which add-ons suffer from a fault of some nodes, so that a report blames the nodes for those alone."""

from collections.abc import Iterable

from eksready.analysis import health
from eksready.analysis.fit import fit
from eksready.analysis.workloads import deployments_of
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import known_or


def held_by(cluster: Cluster, nodes: Iterable[Node]) -> frozenset[str]:
    """The addresses of add-ons with a sick pod on these nodes, or with pods that they would take if they were well."""
    nodes = tuple(nodes)
    names = {node.name for node in nodes}
    found = set()
    for addon in cluster.addons:
        sick = health.unhealthy_workloads(addon.state) if addon.state else ()
        unplaced = (
            each.pod
            for each in known_or(deployments_of(addon), ())
            if not each.healthy and (not each.pods or any(pod.unschedulable for pod in each.pods))
        )
        if any(not pod.ready and pod.node in names for each in sick for pod in each.pods) or any(
            would_take(node, pod) for pod in unplaced for node in nodes
        ):
            found.add(addon.address)
    return frozenset(found)


def would_take(node: Node, pod: PodSpec) -> bool:
    """If it had none of the taints that say that it is starting, ill or leaving."""
    return all(each.taint and each.taint.is_lifecycle for each in fit(pod, node.host).obstacles)
