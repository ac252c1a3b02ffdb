"""Add-ons as EKS describes them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from eksready.analysis import health
from eksready.clients.aws import asking, if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.model import configuration
from eksready.model.addons import Addon, AddonState, Identity
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live import redaction
from eksready.sources.live.replies import Reply, health_issues


def names(connection: Connection) -> list[str]:
    with asking():
        pages = connection.aws.eks.get_paginator("list_addons").paginate(clusterName=connection.name)
        return [name for page in pages for name in page.get("addons", ())]


def existing(connection: Connection, wanted: Iterable[str]) -> tuple[Addon, ...]:
    found = (with_state(connection, Addon(name, address=name, planned=False)) for name in wanted)
    return tuple(addon for addon in found if addon.state)


def with_state(connection: Connection, addon: Addon) -> Addon:
    """A planned add-on keeps what is asked of it. Any other takes its version, values and identity from EKS."""
    reply = if_present(lambda: connection.aws.eks.describe_addon(clusterName=connection.name, addonName=addon.name))
    if reply is None:
        return replace(addon, state=None)
    described = reply["addon"]
    values = _values(described.get("configurationValues") or "{}")
    secrets = set(redaction.secrets_in(values))
    state = AddonState(
        status=described["status"],
        version=described.get("addonVersion", ""),
        created_at=described["createdAt"],
        configuration=values,
        issues=tuple(redaction.issue_without(secrets, x) for x in health_issues(described)),
        role_arn=described.get("serviceAccountRoleArn") or "",
        workloads=NOT_READ,
        unchanged_for=connection.clock.now() - _last_begun(described),
    )
    addon = replace(
        addon, state=state, namespace=described.get("namespaceConfig", {}).get("namespace") or addon.namespace
    )
    if not addon.planned or isinstance(addon.version, Unknown):
        addon = replace(addon, version=state.version)
    # Terraform leaves alone the values that it does not declare.
    if not addon.planned or addon.declared is False:
        addon = replace(addon, configuration=state.configuration)
    if not addon.planned:
        irsa = Identity.IRSA if state.role_arn else Identity.NONE
        addon = replace(addon, identity=Identity.POD_IDENTITY if described.get("podIdentityAssociations") else irsa)
    return addon


def _last_begun(described: Reply) -> datetime:
    created: datetime = described["createdAt"]
    return created if described["status"] == "CREATING" else described.get("modifiedAt") or created


def _values(text: str) -> Maybe[Mapping[str, Any]]:
    try:
        return configuration.parse(text)
    except ValueError as error:
        return Unknown(f"its configuration cannot be read: {error}")


def with_identities(connection: Connection, cluster: Cluster) -> Cluster:
    """Pod Identity associations, which matter only when a pod is failing."""
    workloads = (each for addon in cluster.addons if addon.state for each in health.unhealthy_workloads(addon.state))
    if not any(health.is_failing(pod) for workload in workloads for pod in workload.pods):
        return cluster

    def read() -> frozenset[tuple[str, str]]:
        pages = connection.aws.eks.get_paginator("list_pod_identity_associations").paginate(clusterName=cluster.name)
        return frozenset((x["namespace"], x["serviceAccount"]) for page in pages for x in page.get("associations", ()))

    return replace(cluster, pod_identities=if_allowed(read))
