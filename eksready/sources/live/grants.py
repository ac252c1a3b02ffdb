"""The IAM roles that pods are given, through Pod Identity or IRSA."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from eksready.catalogue import is_slip, traits_of
from eksready.clients.aws import if_allowed, side_by_side
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.addons import AddonStatus
from eksready.model.cluster import Cluster
from eksready.model.iam import IRSA_ANNOTATION, Grant, Role
from eksready.model.installations import AnyInstallation, Identity, Installation
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live import associations
from eksready.sources.live.associations import Association
from eksready.sources.live.roles import Roles

_Reader = Callable[[Maybe[str]], Maybe[Role]]
_Given = tuple[Maybe[Identity], tuple[Grant, ...] | None]


def with_pod_roles(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    wanted = [
        each
        for each in cluster.installations
        if (scope.has(Topic.POD_ROLE, each.name) or scope.has(Topic.POD_TRUST, each.name))
        and traits_of(each).service_account
    ]
    if not wanted:
        return cluster
    listed = _listed(connection) if any(each.applied for each in wanted) else []
    roles = Roles(connection)

    def reading(each: Installation) -> Callable[[], Maybe[_Given]]:
        is_whole = scope.has(Topic.POD_ROLE, each.name)
        read = roles.whole if is_whole else roles.trust_of
        if not each.applied:
            return partial(_planned, each, read)
        if isinstance(listed, Unknown):
            return lambda: listed
        return _applied(connection, listed, each, read, is_whole, cluster.seen.looks_ahead)

    reads = list(map(reading, wanted))
    found = dict(zip((each.address for each in wanted), side_by_side(reads), strict=True))

    def completed(each: AnyInstallation) -> AnyInstallation:
        given = found.get(each.address, (each.spec.identity, each.spec.grants))
        identity, grants = (each.spec.identity, (Grant(given),)) if isinstance(given, Unknown) else given
        return replace(each, spec=replace(each.spec, identity=identity, grants=grants))

    addons, self_managed = tuple(map(completed, cluster.addons)), tuple(map(completed, cluster.self_managed))
    return replace(cluster, addons=addons, self_managed=self_managed)


def with_pod_identities(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.POD_IDENTITIES):
        return cluster
    listed = _listed(connection)
    found = listed if isinstance(listed, Unknown) else frozenset(map(_whose, listed))
    return replace(cluster, status=replace(cluster.seen, pod_identities=found))


def _listed(connection: Connection) -> Maybe[list[Association]]:
    return connection.recently(associations.listed, lambda: if_allowed(partial(associations.listed, connection)))


def _whose(association: Association) -> tuple[str, str]:
    return association["namespace"], association["serviceAccount"]


def _planned(installation: Installation, read: _Reader) -> _Given:
    spec = installation.spec
    return spec.identity, tuple(replace(x, role=read(x.arn)) if x.arn else x for x in spec.grants or ())


def _applied(
    connection: Connection,
    listed: list[Association],
    installation: Installation,
    read: _Reader,
    is_whole: bool,
    looks_ahead: bool,
) -> Callable[[], Maybe[_Given]]:
    """Asks Kubernetes now, and returns what asks AWS, which another thread may do.

    Either kind of identity can be set up beside an add-on, where DescribeAddon does not show it.
    """
    traits, spec, status = traits_of(installation), installation.spec, installation.status
    namespace, account = spec.namespace or traits.namespace, traits.service_account

    def grant(association: Association) -> Grant:
        found = _described(connection, association["associationId"])
        return Grant(
            read(found["roleArn"]),
            "/".join(_whose(association)).removeprefix(f"{namespace}/"),
            tags_sessions=not found.get("disableSessionTags"),
            has_target=bool(found.get("targetRoleArn")),
            association=association["associationId"],
        )

    if own := [each for each in listed if _whose(each) == (namespace, account)]:
        return lambda: (Identity.POD_IDENTITY, (grant(own[0]),))
    declared = status.role_arn if isinstance(status, AddonStatus) else ""
    annotated = _annotated(connection, namespace, account) if looks_ahead or not declared else None
    # The annotation is what a new pod gets.
    if given := known_or(annotated, "") or declared:
        return lambda: (Identity.IRSA, (Grant(read(given), lacks_annotation=annotated == ""),))
    if not is_whole:
        return lambda: (spec.identity, None)  # Its pods are well, and may get rights in a way that cannot be seen.
    if isinstance(annotated, Unknown):
        return lambda: annotated
    return lambda: (spec.identity, tuple(map(grant, _meant_for(connection, listed, installation))))


def _meant_for(connection: Connection, listed: Sequence[Association], installation: Installation) -> list[Association]:
    """Those for another service account that seem to be meant for its own."""
    traits, owner = traits_of(installation), f":addon/{connection.name}/{installation.name}/"
    namespace, account = installation.spec.namespace or traits.namespace, traits.service_account
    return [
        each
        for each in listed
        if owner in each.get("ownerArn", "")
        or each["serviceAccount"] == account
        or (each["namespace"] == namespace and is_slip(each["serviceAccount"], account))
    ]


def _described(connection: Connection, association: str) -> Any:
    describe = connection.aws.eks.describe_pod_identity_association
    read = partial(describe, clusterName=connection.name, associationId=association)
    return connection.recently(association, read)["association"]


def _annotated(connection: Connection, namespace: str, account: str) -> Maybe[str] | None:
    """None if there is no such service account."""
    try:
        item = connection.kubernetes.get("ServiceAccount", namespace, account)
    except KubernetesError as error:
        return Unknown(str(error))
    return None if item is None else str((item["metadata"].get("annotations") or {}).get(IRSA_ANNOTATION, ""))
