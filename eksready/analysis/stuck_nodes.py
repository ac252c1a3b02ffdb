"""Nodes that keep a start-up taint, and whether a replacement would do better."""

from datetime import timedelta
from enum import Enum, auto

from eksready.analysis.trust import rights
from eksready.catalogue import CATALOGUE, policies
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.compute import COMPUTE_TYPE_LABEL, Node
from eksready.model.start_up import DEFAULT_GRACE, UNINITIALIZED, NodeClaim
from eksready.model.unknown import Unknown, known_or

POOL_LABEL = "karpenter.sh/nodepool"
TAINT_REMOVERS = {traits.startup_taint: name for name, traits in CATALOGUE.items() if traits.startup_taint}
"""The add-on whose node pod removes each start-up taint."""

_ZONE_LABEL = "topology.kubernetes.io/zone"
# Nodes that are launched together register within this of each other.
_SAME_LAUNCH = timedelta(minutes=2)


class Cause(Enum):
    """Why nodes keep the uninitialized taint."""

    ROLE = auto()
    """The cluster role lacks an action, so every new node sticks."""
    ISOLATED = auto()
    """The cloud controller works for other nodes, so a replacement should start."""
    SYSTEMATIC = auto()
    """Nothing shows that the cloud controller can initialize a node now."""


@frozen
class Uninitialized:
    """The nodes that have the uninitialized taint: those past the grace period, and those within it."""

    stuck: tuple[Node, ...] = ()
    """The oldest first."""
    young: tuple[Node, ...] = ()
    cause: Cause = Cause.ISOLATED
    siblings: int = 0
    """Nodes that joined beside or after the last stuck one, and were initialized."""


def grace(cluster: Cluster) -> timedelta:
    return cluster.seen.start_ups.grace if cluster.seen.start_ups else DEFAULT_GRACE


def has_taint(node: Node, key: str = UNINITIALIZED) -> bool:
    return any(taint.key == key for taint in known_or(node.host.taints, ()))


def pool_of(node: Node) -> str:
    return known_or(node.host.labels.get(POOL_LABEL, ""), "")


def missing_actions(cluster: Cluster) -> tuple[str, ...]:
    """What the cloud controller needs, and IAM shows that the cluster role does not allow."""
    role = cluster.spec.role
    if role is None or isinstance(role, Unknown) or not role.exhaustive:
        return ()
    return known_or(rights.missing(role, policies.NODE_INITIALIZATION), ())


def uninitialized(cluster: Cluster) -> Uninitialized:
    nodes = known_or(cluster.seen.nodes, ()) if cluster.seen.start_ups else ()
    tainted = sorted((x for x in nodes if has_taint(x) and not x.deleting), key=lambda x: (-x.age, x.name))
    if not tainted:
        return Uninitialized()
    if missing_actions(cluster):
        return Uninitialized(tuple(tainted), cause=Cause.ROLE)  # However young, they will not get further.
    stuck = tuple(node for node in tainted if node.age > grace(cluster))
    young = tuple(tainted[len(stuck) :])
    if not stuck:
        return Uninitialized(young=young)
    siblings = sum(was_initialized(node) and node.age <= stuck[-1].age + _SAME_LAUNCH for node in nodes)
    # One node alone is no pattern, provided that the usual cause has been ruled out.
    alone = len(tainted) == 1 and role_is_sound(cluster) and any(map(was_initialized, nodes))
    return Uninitialized(stuck, young, Cause.ISOLATED if siblings or alone else Cause.SYSTEMATIC, siblings)


def role_is_sound(cluster: Cluster) -> bool:
    return cluster.spec.role is not None and rights.missing(cluster.spec.role, policies.NODE_INITIALIZATION) == ()


def was_initialized(node: Node) -> bool:
    """Whether the cloud controller has labelled it. A node whose taint was removed by hand has no zone."""
    by_others = node.host.labels.get(COMPUTE_TYPE_LABEL) in ("fargate", "hybrid")
    return not by_others and not has_taint(node) and _ZONE_LABEL in node.host.labels


def claims_by_node(cluster: Cluster) -> dict[str, NodeClaim]:
    claims = known_or(cluster.seen.start_ups.claims, ()) if cluster.seen.start_ups else ()
    return {claim.node: claim for claim in claims if claim.node}


def awaiting_drivers(cluster: Cluster) -> dict[str, list[Node]]:
    """For each CSI driver, the nodes that are otherwise fit and have kept its taint past the grace period."""
    found: dict[str, list[Node]] = {}
    for node in known_or(cluster.seen.nodes, ()) if cluster.seen.start_ups else ():
        if node.ready and not node.deleting and node.age > grace(cluster) and not has_taint(node):
            for taint in known_or(node.host.taints, ()):
                if taint.is_hard and taint.key in TAINT_REMOVERS:
                    found.setdefault(TAINT_REMOVERS[taint.key], []).append(node)
    return found
