"""The IAM roles of add-ons whose pods are in trouble."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from eksready.analysis import health
from eksready.catalogue import traits_of
from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.addons import Addon, Identity
from eksready.model.cluster import Cluster
from eksready.model.iam import IRSA_ANNOTATION, Grant, Role
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live.roles import read_role


def with_grants(connection: Connection, cluster: Cluster) -> Cluster:
    """An add-on whose pods are well is left alone: it may get its rights in a way that we cannot see."""
    role = cache(partial(read_role, connection))
    addons = tuple(_with_grant(connection, role, each) if _is_suspect(each) else each for each in cluster.addons)
    lent = any(addon.grants == () for addon in addons)
    seen = not isinstance(cluster.nodes, Unknown)
    node_groups = tuple(
        replace(group, role=role(group.role_arn))
        if lent or (seen and group.state and group.state.launched_for)
        else group
        for group in cluster.node_groups
    )
    return replace(cluster, addons=addons, node_groups=node_groups)


def _is_suspect(addon: Addon) -> bool:
    state = addon.state
    if state is None or not traits_of(addon).actions:
        return False
    if any(issue.code == "AddonPermissionFailure" for issue in state.issues):
        return True
    if isinstance(state.workloads, Unknown):
        return state.status != "ACTIVE"
    return any(pod.node and not pod.ready for each in health.unhealthy_workloads(state) for pod in each.pods)


def _with_grant(connection: Connection, role: Callable[[Maybe[str]], Maybe[Role]], addon: Addon) -> Addon:
    """Either kind of identity can be set up beside the add-on, where DescribeAddon does not show it."""
    traits = traits_of(addon)
    namespace, account = addon.namespace or traits.namespace, traits.service_account
    associated = if_allowed(lambda: _associated_role(connection, namespace, account))
    if isinstance(associated, Unknown):
        return replace(addon, grants=(Grant(associated, account),))
    if associated:
        return replace(addon, identity=Identity.POD_IDENTITY, grants=(Grant(role(associated), account),))
    annotated = (addon.state.role_arn if addon.state else "") or _annotated_role(connection, namespace, account)
    if isinstance(annotated, Unknown):
        return replace(addon, grants=(Grant(annotated),))
    return (
        replace(addon, identity=Identity.IRSA, grants=(Grant(role(annotated)),))
        if annotated
        else replace(addon, grants=())
    )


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
