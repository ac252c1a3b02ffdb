"""The IAM roles that pods are given, through Pod Identity or IRSA."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from eksready.catalogue import traits_of
from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.addons import AddonStatus
from eksready.model.cluster import Cluster
from eksready.model.iam import IRSA_ANNOTATION, Grant, Role
from eksready.model.installations import AnyInstallation, Identity, Installation
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live.roles import read_role


def with_pod_roles(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    role = cache(partial(read_role, connection))

    def read(each: AnyInstallation) -> AnyInstallation:
        if not (each.status and scope.has(Topic.POD_ROLE, each.name) and traits_of(each).service_account):
            return each
        identity, grants = _identity(connection, role, each)
        return replace(each, spec=replace(each.spec, identity=identity, grants=grants))

    return replace(
        cluster, addons=tuple(map(read, cluster.addons)), self_managed=tuple(map(read, cluster.self_managed))
    )


def with_pod_identities(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.POD_IDENTITIES):
        return cluster

    def read() -> frozenset[tuple[str, str]]:
        pages = connection.aws.eks.get_paginator("list_pod_identity_associations").paginate(clusterName=cluster.name)
        return frozenset((x["namespace"], x["serviceAccount"]) for page in pages for x in page.get("associations", ()))

    return replace(cluster, status=replace(cluster.seen, pod_identities=if_allowed(read)))


def _identity(
    connection: Connection, role: Callable[[Maybe[str]], Maybe[Role]], installation: Installation
) -> tuple[Maybe[Identity], tuple[Grant, ...]]:
    """Either kind of identity can be set up beside an add-on, where DescribeAddon does not show it."""
    traits, spec, status = traits_of(installation), installation.spec, installation.status
    namespace, account = spec.namespace or traits.namespace, traits.service_account
    associated = if_allowed(lambda: _associated_role(connection, namespace, account))
    if isinstance(associated, Unknown):
        return spec.identity, (Grant(associated, account),)
    if associated:
        return Identity.POD_IDENTITY, (Grant(role(associated), account),)
    annotated = (status.role_arn if isinstance(status, AddonStatus) else "") or _annotated_role(
        connection, namespace, account
    )
    if isinstance(annotated, Unknown):
        return spec.identity, (Grant(annotated),)
    return (Identity.IRSA, (Grant(role(annotated)),)) if annotated else (spec.identity, ())


def _associated_role(connection: Connection, namespace: str, account: str) -> Maybe[str]:
    eks, name = connection.aws.eks, connection.name
    pages = eks.get_paginator("list_pod_identity_associations").paginate(
        clusterName=name, namespace=namespace, serviceAccount=account
    )
    for each in (x for page in pages for x in page.get("associations", ())):
        found = eks.describe_pod_identity_association(clusterName=name, associationId=each["associationId"])
        if found["association"].get("targetRoleArn"):
            return Unknown("its Pod Identity role assumes another role")
        return found["association"]["roleArn"]
    return ""


def _annotated_role(connection: Connection, namespace: str, account: str) -> Maybe[str]:
    try:
        item = connection.kubernetes.get("ServiceAccount", namespace, account) or {"metadata": {}}
    except KubernetesError as error:
        return Unknown(str(error))
    return str((item["metadata"].get("annotations") or {}).get(IRSA_ANNOTATION, ""))
