"""Whether a node pool of Karpenter or Auto Mode would launch a node for a Pending pod."""

from eksready.model import manifests
from eksready.model.manifests import Json
from eksready.sources.live.objects import condition_of


def why_idle(item: Json, joined: int, *, is_new: bool) -> str:
    """Empty if it would. ``joined`` counts the pool's nodes in the cluster."""
    spec, status, ready = item.get("spec") or {}, item.get("status") or {}, condition_of(item, "Ready")
    if "deletionTimestamp" in item["metadata"]:
        return "it is being deleted"
    # A new pool has no verdict until Karpenter has looked at its node class.
    if ready.get("status") == "False" or (ready.get("status") != "True" and not is_new):
        why = ready.get("message") or ready.get("reason") or "Karpenter has given it no status"
        return f"it is not Ready ({why})"
    used = status.get("resources") or {}
    if manifests.quantity(status.get("nodes") or used.get("nodes", 0)) > joined:
        return ""  # It has launched a node that has yet to join.
    if spec.get("replicas") is not None:
        return f"it is static (replicas: {spec['replicas']})"
    for name, limit in (spec.get("limits") or {}).items():
        # Every node counts towards these, whereas a limit on GPUs leaves other nodes free to start.
        if name in ("cpu", "memory", "nodes") and manifests.quantity(used.get(name, 0)) >= manifests.quantity(limit):
            return f"it has reached its limit ({name}: {limit})"
    return ""
