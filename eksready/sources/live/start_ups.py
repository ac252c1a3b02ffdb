"""Karpenter's NodeClaims, which say why a node has not finished starting."""

from dataclasses import replace

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.manifests import Json
from eksready.model.scope import Scope, Topic
from eksready.model.start_up import NodeClaim, StartUps
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live.objects import condition_of


def with_claims(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.NODE_CLAIMS):
        return cluster
    return replace(cluster, status=replace(cluster.seen, start_ups=StartUps(connection.grace, read_claims(connection))))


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
