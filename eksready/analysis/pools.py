"""Whether a node pool of Karpenter or Auto Mode would launch a node for a Pending pod."""

from eksready.analysis import stuck_nodes
from eksready.model.cluster import Cluster
from eksready.model.compute import NodePool, NodePoolStatus
from eksready.model.manifests import quantity
from eksready.model.unknown import known_or


def why_idle(cluster: Cluster, pool: NodePool) -> str:
    """Why the pool launches no node for Pending pods. Empty if it does."""
    status = pool.status
    if status is None:
        return ""
    if status.deleting:
        return "it is being deleted"
    # A new pool has no verdict until Karpenter has looked at its node class.
    if status.ready is False or (status.ready is None and status.age > stuck_nodes.grace(cluster)):
        return f"it is not Ready ({status.message or 'Karpenter has given it no status'})"
    if not (why := _why_it_cannot_grow(pool, status)):
        return ""
    # A node that it has launched, and that has yet to join, may still take the pod.
    joined = sum(stuck_nodes.pool_of(node) == pool.name for node in known_or(cluster.seen.nodes, ()))
    return "" if status.nodes > joined else why


def _why_it_cannot_grow(pool: NodePool, status: NodePoolStatus) -> str:
    if pool.replicas is not None:
        return f"it is static (replicas: {pool.replicas})"
    for name, limit in pool.limits.items():
        # Every node counts towards these, whereas a limit on GPUs leaves other nodes free to start.
        if name in ("cpu", "memory", "nodes") and quantity(status.used.get(name, 0)) >= quantity(limit):
            return f"it has reached its limit ({name}: {limit})"
    return ""
