"""What there is to know about nodes that have not finished starting. A cluster without any costs nothing here."""

from dataclasses import replace
from datetime import timedelta

from eksready.analysis import stuck_nodes
from eksready.catalogue.policies import NODE_INITIALIZATION
from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.iam import Role
from eksready.model.manifests import Json
from eksready.model.start_up import NodeClaim, StartUps
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live import roles
from eksready.sources.live.objects import condition_of

# Every node has the taint for a moment, which is no reason to ask IAM.
_A_MOMENT = timedelta(seconds=5)
_A_WHILE = timedelta(seconds=20)


def with_start_ups(connection: Connection, cluster: Cluster) -> Cluster:
    moment = min(_A_MOMENT, connection.grace)
    slow = [node for node in known_or(cluster.nodes, ()) if stuck_nodes.has_taint(node) and node.age > moment]
    claims = read_claims(connection) if any(map(stuck_nodes.pool_of, slow)) else ()
    role = roles.cluster_role(connection) if slow or cluster.examined else None
    cluster = replace(cluster, start_ups=StartUps(connection.grace, claims), role=role)
    if isinstance(role, Role) and not stuck_nodes.missing_actions(cluster) and _none_starts(connection, cluster, slow):
        denied = if_allowed(lambda: roles.overruled(connection, NODE_INITIALIZATION))
        return replace(cluster, role=replace(role, overruled=known_or(denied, {})))
    return cluster


def _none_starts(connection: Connection, cluster: Cluster, slow: list[Node]) -> bool:
    """IAM's simulator can be wrong about a policy with conditions, so it is asked only to explain what we can see."""
    oldest = max((node.age for node in slow), default=timedelta())
    since = (node for node in known_or(cluster.nodes, ()) if node.age < oldest)
    return oldest > min(_A_WHILE, connection.grace) and not any(map(stuck_nodes.was_initialized, since))


def read_claims(connection: Connection) -> Maybe[tuple[NodeClaim, ...]]:
    try:
        return connection.kubernetes.read("NodeClaim", claim_from)
    except KubernetesError as error:
        return Unknown(str(error))


def claim_from(item: Json) -> NodeClaim:
    metadata, initialized = item["metadata"], condition_of(item, "Initialized")
    done = initialized.get("status") == "True"
    return NodeClaim(
        name=metadata["name"],
        uid=metadata["uid"],
        node=(item.get("status") or {}).get("nodeName", ""),
        initialized=done,
        reason="" if done else initialized.get("reason", ""),
        deleting="deletionTimestamp" in metadata,
    )
