"""Add-ons as EKS describes them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from eksready.clients.aws import asking, if_present
from eksready.clients.connection import Connection
from eksready.model import configuration
from eksready.model.addons import Addon, AddonStatus
from eksready.model.changes import updates
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ
from eksready.model.installations import Identity
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live import redaction
from eksready.sources.live.replies import Reply, health_issues


def names(connection: Connection) -> list[str]:
    with asking():
        pages = connection.aws.eks.get_paginator("list_addons").paginate(clusterName=connection.name)
        return [name for page in pages for name in page.get("addons", ())]


def in_scope(connection: Connection, cluster: Cluster, scope: Scope) -> tuple[Addon, ...]:
    """Those that the cluster does not have yet, without their workloads."""
    listed = names(connection) if scope.has(Topic.ADDON) else scope.names(Topic.ADDON)
    known = {each.name for each in (*cluster.addons, *scope.addons)}
    return (
        *(with_status(connection, addon) for addon in scope.addons),
        *existing(connection, (name for name in listed if name not in known)),
    )


def existing(connection: Connection, wanted: Iterable[str]) -> tuple[Addon, ...]:
    found = (with_status(connection, Addon(name, address=name, applied=True)) for name in wanted)
    return tuple(addon for addon in found if addon.status)


def with_status(connection: Connection, addon: Addon) -> Addon:
    """An add-on that has been applied takes its version, values and identity from EKS. Any other keeps its spec."""
    reply = if_present(lambda: connection.aws.eks.describe_addon(clusterName=connection.name, addonName=addon.name))
    if reply is None:
        return replace(addon, status=None)
    described = reply["addon"]
    values = _values(described.get("configurationValues") or "{}")
    secrets = set(redaction.secrets_in(values))
    status = AddonStatus(
        phase=described["status"],
        version=described.get("addonVersion", ""),
        created_at=described["createdAt"],
        configuration=values,
        issues=tuple(redaction.issue_without(secrets, x) for x in health_issues(described)),
        role_arn=described.get("serviceAccountRoleArn") or "",
        workloads=NOT_READ,
        unchanged_for=connection.clock.now() - _last_begun(described),
    )
    namespace = described.get("namespaceConfig", {}).get("namespace") or addon.spec.namespace
    spec = replace(addon.spec, namespace=namespace)
    # A new version that is known only after apply is not the one that runs now.
    if addon.applied or (isinstance(spec.version, Unknown) and not updates(addon.change, "addon_version")):
        spec = replace(spec, version=status.version)
    # Terraform leaves alone the values that it does not declare.
    if addon.applied or spec.declared is False:
        spec = replace(spec, configuration=status.configuration)
    if addon.applied:
        associated = bool(described.get("podIdentityAssociations"))
        identity = Identity.of(has_association=associated, has_role=bool(status.role_arn), configuration=values)
        spec = replace(spec, identity=identity, grants=None)
    return replace(addon, spec=spec, status=status)


def _last_begun(described: Reply) -> datetime:
    created: datetime = described["createdAt"]
    return created if described["status"] == "CREATING" else described.get("modifiedAt") or created


def _values(text: str) -> Maybe[Mapping[str, Any]]:
    try:
        return configuration.parse(text)
    except ValueError as error:
        return Unknown(f"its configuration cannot be read: {error}")
