"""Whether a live pool's controller would try to launch a node at all."""

from eksready.analysis import autoscaling, commands, installations, joining, stuck_nodes
from eksready.analysis.answers import Barrier
from eksready.analysis.fit import fit
from eksready.catalogue.system_software import KARPENTER
from eksready.model.cluster import Cluster
from eksready.model.compute import AUTO_CLASS, KARPENTER_CLASS, NodeClass, NodeGroup, NodePool
from eksready.model.fixes import instruct
from eksready.model.system import SystemSoftware
from eksready.model.unknown import known_or

_RESOURCES = {KARPENTER_CLASS: "ec2nodeclass", AUTO_CLASS: "nodeclass.eks.amazonaws.com"}


def barriers(cluster: Cluster, pool: NodePool, group: NodeGroup | None) -> tuple[Barrier, ...]:
    """Empty if it is Ready, or too new to tell. ``group`` stands for it, if its class was read."""
    status = pool.status
    if status is None or status.ready or (status.ready is None and status.age <= stuck_nodes.grace(cluster)):
        return ()
    # A missing role or profile is the cause of a class that is not Ready, and has a cure.
    if group and (found := tuple(x for x in joining.prospect(cluster, group).threatening if not x.doubt)):
        return found
    title, resource = f"{pool.class_kind} {pool.class_name}", _RESOURCES.get(pool.class_kind)
    if resource and pool.node_class is None:
        advice = "create it again, or name another in nodeClassRef of the pool's manifest. This lists those there are"
        return (Barrier(f"{title} does not exist", instruct(advice, commands.kubectl(cluster, "get", resource))),)
    if resource and isinstance(pool.node_class, NodeClass) and pool.node_class.failing:
        show = commands.kubectl(cluster, "describe", resource, pool.class_name)
        advice = "restore the tags that its selectors match or the controller's rights, or correct its manifest"
        cause = f"{title} is not Ready: {', '.join(pool.node_class.failing)}"
        return (Barrier(cause, instruct(f"{advice}. This shows which", show)),)
    show = commands.kubectl(cluster, "describe", "nodepool", pool.name)
    cause = f"NodePool {pool.name} is not Ready ({status.message or 'Karpenter has given it no status'})"
    return (Barrier(cause, instruct("correct the manifest of the pool or its class, as its conditions say", show)),)


def is_told(cluster: Cluster, pool: NodePool) -> bool:
    """Whether the findings about Karpenter itself, or about pods that wait for this pool, give the cause."""
    if autoscaling.outage(cluster, KARPENTER):
        return True
    statuses = (each.status for each in installations.with_known_pods(cluster) if each.status)
    pods = (pod for status in statuses for each in known_or(status.workloads, ()) for pod in each.pods)
    return any(pod.unschedulable and not fit(pod.spec, pool.host).obstacles for pod in pods)


def has_controller(cluster: Cluster) -> bool:
    system = cluster.seen.system
    return isinstance(system, SystemSoftware) and any(each.ready for each in system.workloads.get(KARPENTER, ()))
