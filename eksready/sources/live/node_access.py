"""The access entries and the rows of aws-auth that let a live cluster's nodes in."""

from dataclasses import replace
from functools import partial

from eksready.clients.aws import if_allowed, side_by_side
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ, NodeClass
from eksready.model.iam import principal_key
from eksready.model.node_access import AWS_AUTH, Access, AccessEntry, MappedRole, mapped_roles
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.access_entries import entry_of, principals


def with_access(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """An entry's type is read for a group whose nodes do not join, or to look ahead.

    aws-auth is read only for a role with no entry.
    """
    looks_ahead = scope.has(Topic.NEXT_NODES) or cluster.seen.looks_ahead
    classes = [x.node_class for x in cluster.node_pools if isinstance(x.node_class, NodeClass)]
    others = [each.role_arn for each in classes] + [x.spec.role_arn for x in cluster.fargate_profiles if looks_ahead]
    ailing = [x.spec.role_arn for x in cluster.node_groups if looks_ahead or scope.has(Topic.NODE_PATH, x.name)]
    if not (ailing or others or any(scope.has(Topic.NODE_TRUST, each.name) for each in cluster.node_groups)):
        return cluster
    access = if_allowed(lambda: _listed(connection)) if cluster.access is None else cluster.access
    if isinstance(access, Unknown):
        return replace(cluster, access=access)
    suspects = {principal_key(known_or(each, "")) for each in (*ailing, *others)}
    profiles = (*(x.status.profile for x in cluster.node_groups if x.status), *(each.profile for each in classes))
    # Only the entries can tell which role belongs in a profile that has lost its own.
    wants_all = any(each and not each.role_arn for each in profiles)
    asked = [x for x in access.entries if x.type is NOT_READ and (wants_all or _key(x) in suspects)]
    types = dict(zip(asked, side_by_side(partial(_type_of, connection, each) for each in asked), strict=True))
    entries = tuple(replace(each, type=types.get(each, each.type)) for each in access.entries)
    roles = {principal_key(x) for x in (*(x.spec.role_arn for x in cluster.node_groups), *others) if isinstance(x, str)}
    is_needed = access.mappings is NOT_READ and roles - set(map(_key, entries))
    mappings = _mappings(connection) if is_needed else access.mappings
    return replace(cluster, access=replace(access, entries=entries, mappings=mappings))


def _key(entry: AccessEntry) -> str:
    return principal_key(known_or(entry.principal, ""))


def _listed(connection: Connection) -> Access:
    access = Access(mode=connection.description.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP"))
    if access.takes_entries:  # Otherwise EKS refuses to list them.
        access = replace(access, entries=tuple(AccessEntry(each, NOT_READ) for each in principals(connection)))
    return replace(access, mappings=NOT_READ) if access.reads_aws_auth else access


def _type_of(connection: Connection, entry: AccessEntry) -> str:
    return str((entry_of(connection, known_or(entry.principal, "")) or {}).get("type", ""))


def _mappings(connection: Connection) -> Maybe[tuple[MappedRole, ...]]:
    try:
        found = connection.kubernetes.get("ConfigMap", "kube-system", AWS_AUTH) or {}
    except KubernetesError as error:
        return Unknown(f"{AWS_AUTH} may admit the role: {error}")
    return mapped_roles((found.get("data") or {}).get("mapRoles") or "")
