"""Whether a live pool's controller would try to launch a node at all."""

from eksready.analysis import autoscaling, commands, installations, joining, pools, stuck_nodes
from eksready.analysis.answers import Barrier
from eksready.analysis.fit import fit
from eksready.analysis.trust import restarts
from eksready.catalogue.system_software import KARPENTER
from eksready.model.cluster import Cluster
from eksready.model.compute import AUTO_CLASS, KARPENTER_CLASS, Launcher, NodeClass, NodeGroup, NodePool
from eksready.model.fixes import instruct
from eksready.model.system import SystemSoftware
from eksready.model.unknown import known_or

_RESOURCES = {KARPENTER_CLASS: "ec2nodeclass", AUTO_CLASS: "nodeclass.eks.amazonaws.com"}


def is_held_up(cluster: Cluster, pool: NodePool) -> bool:
    """It is not Ready, and is too old for that to be a start."""
    status = pool.status
    return status is not None and (
        status.ready is False or (not status.ready and status.age > stuck_nodes.grace(cluster))
    )


def barriers(cluster: Cluster, pool: NodePool, group: NodeGroup | None) -> tuple[Barrier, ...]:
    """Why a pool is held up, unless another finding says. ``group`` stands for it, if its class was read."""
    # A missing role or route can be why a class is not Ready. Only a proof outweighs a condition that names a cause.
    failing = pool.node_class.failing if isinstance(pool.node_class, NodeClass) else ()
    threats = joining.prospect(cluster, group).threatening if group else ()
    if found := tuple(each for each in threats if not (each.doubt and failing)):
        return found
    if _is_told(cluster, pool):
        return ()
    title, resource = f"{pool.class_kind} {pool.class_name}", _RESOURCES.get(pool.class_kind)
    if resource and pool.node_class is None:
        advice = "create it again, or name another in nodeClassRef of the pool's manifest. This lists those there are"
        return (Barrier(f"{title} does not exist", instruct(advice, commands.kubectl(cluster, "get", resource))),)
    if resource and failing:
        show = commands.kubectl(cluster, "describe", resource, pool.class_name)
        advice = "restore the tags that its selectors match or the controller's rights, or correct its manifest"
        cause = f"{title} is not Ready: {', '.join(failing)}"
        return (Barrier(cause, instruct(f"{advice}. This shows which", show)),)
    show = commands.kubectl(cluster, "describe", "nodepool", pool.name)
    why = (pool.status and pool.status.message) or "Karpenter has given it no status"
    cause = f"NodePool {pool.name} is not Ready ({why})"
    return (Barrier(cause, instruct("correct the manifest of the pool or its class, as its conditions say", show)),)


def _is_told(cluster: Cluster, pool: NodePool) -> bool:
    """Whether the findings about Karpenter itself, or about pods that wait for this pool, give the cause."""
    if autoscaling.outage(cluster, KARPENTER):
        return True
    controller = cluster.installation(KARPENTER) if pool.class_kind != AUTO_CLASS else None
    if controller and isinstance(restarts.of_next_pods(cluster, controller), Barrier):
        return True
    statuses = (each.status for each in installations.with_known_pods(cluster) if each.status)
    pods = (pod for status in statuses for each in known_or(status.workloads, ()) for pod in each.pods)
    return any(pod.unschedulable and not fit(pod.spec, pool.host).obstacles for pod in pods)


def would_launch(cluster: Cluster, group: NodeGroup) -> bool:
    """Whether the pool that ``group`` stands for is below its limits, and has a controller at work."""
    if any(each.name == group.name and pools.why_idle(cluster, each) for each in cluster.node_pools):
        return False
    if group.kind is Launcher.AUTO_MODE:
        return cluster.spec.auto_mode
    system = cluster.seen.system
    return isinstance(system, SystemSoftware) and any(each.ready for each in system.workloads.get(KARPENTER, ()))
