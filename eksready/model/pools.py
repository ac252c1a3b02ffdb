"""The node pools that code implies, before Kubernetes can be asked for them."""

from collections.abc import Mapping

from eksready.model.compute import ANY_SIZE, COMPUTE_TYPE_LABEL, NodePool
from eksready.model.scheduling import Host, Taint
from eksready.model.unknown import Maybe, Unknown

BUILT_IN = ("general-purpose", "system")
"""The pools that Auto Mode can make by itself."""


OF_KARPENTER = "of Karpenter"
"""The name of the pool that stands for all of Karpenter's."""

KARPENTER_NODES = "Karpenter launches nodes that a plan does not describe"
"""The ``unseen_compute`` of a new cluster that can have no other."""


def built_in(name: str) -> NodePool:
    system = name == "system"
    labels: dict[str, Maybe[str]] = {
        COMPUTE_TYPE_LABEL: "auto",
        "karpenter.sh/nodepool": name,
        "kubernetes.io/arch": Unknown("the pool chooses it") if system else "amd64",
    }
    open_labels = ("*kubernetes.io/*", "*k8s.aws/*", "karpenter.sh/*", "eks.amazonaws.com/*", "topology.*")
    return _pool(name, labels, (Taint("CriticalAddonsOnly"),) if system else (), open_labels)


def declared(name: str, labels: Mapping[str, Maybe[str]], taints: Maybe[tuple[Taint, ...]]) -> NodePool:
    """A pool of Karpenter's that the code describes."""
    open_labels = ("*kubernetes.io/*", "*k8s.aws/*", "karpenter.sh/*", "topology.*")
    return _pool(name, {**labels, "karpenter.sh/nodepool": name}, taints, open_labels)


def of_karpenter() -> NodePool:
    """Stands for all the pools of a cluster that the constructs have prepared for Karpenter."""
    unread = Unknown("Karpenter's pools are made in Kubernetes")
    return _pool(OF_KARPENTER, {"karpenter.sh/nodepool": unread}, unread, ("*",))


def _pool(
    name: str, labels: Mapping[str, Maybe[str]], taints: Maybe[tuple[Taint, ...]], open_labels: tuple[str, ...]
) -> NodePool:
    unnamed = Unknown("its nodes' names are not known before they start")
    return NodePool(name, Host(unnamed, {"kubernetes.io/os": "linux", **labels}, taints, ANY_SIZE, open_labels))
