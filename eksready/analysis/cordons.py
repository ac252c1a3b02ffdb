"""Cordoned nodes: which are on their way out, which were only left so, and which pods those keep waiting."""

from collections.abc import Iterable

from eksready.analysis import autoscaling, groups
from eksready.analysis.fit import ANY_POD, fit
from eksready.analysis.placement import Option, Outlook, place
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER, KARPENTER
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.scheduling import CORDON, PodSpec
from eksready.model.unknown import known_or

# By the start of the key of the taint that each puts on a node that it drains.
_REMOVERS = {
    "karpenter.sh/disrupt": "Karpenter",
    "ToBeDeletedByClusterAutoscaler": "Cluster Autoscaler",
    "aws-node-termination-handler/": "the node termination handler",
}


def remover(cluster: Cluster, node: Node) -> str:
    """What is taking the node away. Empty if nothing is seen to, as after `kubectl cordon` or `kubectl drain`."""
    keys = [each.key for each in known_or(node.host.taints, ())]
    if marked := next((who for start, who in _REMOVERS.items() for key in keys if key.startswith(start)), ""):
        return marked
    if node.deleting:
        return "the deletion of the node"
    group = next((each for each in cluster.node_groups if groups.owns(each, node)), None)
    if group is None or group.status is None or not node.cordoned:
        return ""
    if group.status.deleting or group.status.phase == "UPDATING":
        return f"the {'deletion' if group.status.deleting else 'update'} of node group {group.name}"
    staying = known_or(group.status.instance_ids, None)
    is_terminating = staying is not None and node.instance_id and node.instance_id not in staying
    return f"the scaling of node group {group.name}" if is_terminating else ""


def left_cordoned(cluster: Cluster) -> tuple[Node, ...]:
    """Those that would take pods again if they were uncordoned, and that nothing is seen to be taking away."""
    nodes = known_or(cluster.seen.nodes, ())
    return tuple(x for x in nodes if x.cordoned and x.ready and not x.is_fargate and not remover(cluster, x))


def suiting(pod: PodSpec, nodes: Iterable[Node]) -> tuple[Node, ...]:
    """Those that would take the pod but for their cordon."""
    return tuple(x for x in nodes if all(each.taint == CORDON for each in fit(pod, x.host).obstacles))


def keeping_out(cluster: Cluster, pod: PodSpec) -> tuple[Node, ...]:
    """The nodes that were left cordoned and suit the pod, if it has no other place and will get none."""
    nodes = suiting(pod, left_cordoned(cluster))
    if not nodes or any(_is_a_place(cluster, each) for each in place(cluster, pod).options):
        return ()
    return nodes


def removers_of_its_nodes(cluster: Cluster, pod: PodSpec) -> tuple[str, ...]:
    """What is taking away nodes that would otherwise suit the pod."""
    leaving = ((node, remover(cluster, node)) for node in known_or(cluster.seen.nodes, ()) if node.ready)
    found = (who for x, who in leaving if who and fit(pod, x.host).but_for_lifecycle_taints)
    return tuple(dict.fromkeys(found))


def closes_the_cluster(cluster: Cluster) -> bool:
    """Every Ready node is cordoned, and no other will come."""
    nodes = known_or(cluster.seen.nodes, ())
    if not nodes or cluster.fargate_profiles or any(x.ready and not x.cordoned for x in nodes):
        return False
    others = (each for each in place(cluster, ANY_POD).options if not each.is_node or each.offers is Outlook.COMING)
    return not any(_is_a_place(cluster, each) for each in others)


def _is_a_place(cluster: Cluster, option: Option) -> bool:
    if option.outlook is not Outlook.ON_DEMAND:
        return option.outlook is not Outlook.NOWHERE
    if option.is_pool:
        return not autoscaling.outage(cluster, KARPENTER)
    return groups.has_autoscaler(cluster) and not autoscaling.outage(cluster, CLUSTER_AUTOSCALER)
