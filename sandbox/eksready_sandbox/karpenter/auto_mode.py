"""The objects that EKS makes for the built-in node pools of Auto Mode."""

from eksready_sandbox.json_types import Json
from eksready_sandbox.karpenter.kinds import API_VERSION, AUTO_GROUP, POOLS
from eksready_sandbox.kube.client import Kube

_BUILT_IN: dict[str, tuple[list[str], list[Json]]] = {
    "general-purpose": (["amd64"], []),
    "system": (["amd64", "arm64"], [{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}]),
}
_LABELS = {"app.kubernetes.io/managed-by": "eks"}


def apply_built_in_pools(kube: Kube, config: Json) -> None:
    """Make the pools that a cluster's `computeConfig` names, and delete the others."""
    wanted = config.get("nodePools", []) if config.get("enabled") else []
    if wanted:
        node_class = {
            "apiVersion": f"{AUTO_GROUP}/v1",
            "kind": "NodeClass",
            "metadata": {"name": "default", "labels": _LABELS},
            "spec": {"role": config.get("nodeRoleArn", "").rpartition("/")[2]},
        }
        kube.apply(node_class, "eks")
    for name, (architectures, taints) in _BUILT_IN.items():
        if name in wanted:
            kube.apply(_pool(name, architectures, taints), "eks")
        else:
            kube.delete(f"{POOLS}/{name}")


def _pool(name: str, architectures: list[str], taints: list[Json]) -> Json:
    allowed = {
        "karpenter.sh/capacity-type": ["on-demand"],
        f"{AUTO_GROUP}/instance-category": ["c", "m", "r"],
        "kubernetes.io/arch": architectures,
        "kubernetes.io/os": ["linux"],
    }
    spec = {
        "nodeClassRef": {"group": AUTO_GROUP, "kind": "NodeClass", "name": "default"},
        "requirements": [{"key": key, "operator": "In", "values": values} for key, values in allowed.items()],
        "taints": taints,
    }
    metadata = {"name": name, "labels": _LABELS}
    return {"apiVersion": API_VERSION, "kind": "NodePool", "metadata": metadata, "spec": {"template": {"spec": spec}}}
