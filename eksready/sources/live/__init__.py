"""The model of a cluster that exists, read from AWS and Kubernetes.

Whatever Kubernetes or a missing permission keeps from us becomes an unknown value, not a failure.
"""

from dataclasses import replace

from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster, ClusterSpec, ClusterStatus, Dialect
from eksready.model.scope import Scope
from eksready.model.start_up import StartUps
from eksready.model.unknown import Unknown
from eksready.sources.live import (
    addresses,
    attachments,
    budgets,
    compute,
    disk_keys,
    grants,
    insights,
    installations,
    joining,
    listeners,
    network,
    node_access,
    node_classes,
    node_roles,
    nodes,
    pods,
    providers,
    release_objects,
    roles,
    start_needs,
    start_ups,
    stragglers,
    system,
    updates,
    webhooks,
    workloads,
)
from eksready.sources.live.replies import health_issues
from eksready.sources.live.unread import unread

# Each reads its own topics of a scope. They come after those whose results they add to.
_READERS = (
    compute.with_other_compute,
    joining.with_node_paths,
    stragglers.with_stragglers,
    network.with_network,
    attachments.with_attachments,
    node_classes.with_node_classes,
    node_roles.with_profiles,
    node_roles.with_fargate_roles,
    start_ups.with_claims,
    roles.with_cluster_role,
    installations.with_installations,
    workloads.with_self_managed,
    system.with_cnis,
    pods.with_pods,
    release_objects.with_objects,
    start_needs.with_corefile,
    start_needs.with_service_accounts,
    grants.with_pod_roles,
    grants.with_pod_identities,
    providers.with_provider,
    node_roles.with_node_roles,
    disk_keys.with_disk_keys,
    node_access.with_access,
    budgets.with_budgets,
    webhooks.with_webhooks,
    listeners.with_listeners,
    updates.with_update_errors,
    addresses.with_addresses,
    insights.with_insights,
)


def read_cluster(connection: Connection, scope: Scope) -> Cluster:
    """The cluster's description, nodes and compute, and what ``scope`` asks for."""
    description = connection.description
    spec = ClusterSpec(
        version=description.get("version") or Unknown("EKS gave no version"),
        standard_support_only=description.get("upgradePolicy", {}).get("supportType") == "STANDARD",
        auto_mode=bool(description.get("computeConfig", {}).get("enabled")),
        hybrid=bool(description.get("remoteNetworkConfig")),
        ip_family=description.get("kubernetesNetworkConfig", {}).get("ipFamily") or "ipv4",
    )
    status = ClusterStatus(
        phase=description.get("status", ""), issues=health_issues(description), start_ups=StartUps(connection.grace)
    )
    endpoint = attachments.endpoint_of(description)
    cluster = Cluster(connection.name, connection.name, Dialect.JSON, connection.arn, spec, status, endpoint=endpoint)
    return read_more(connection, compute.with_compute(connection, nodes.with_nodes(connection, cluster)), scope)


def read_more(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """Adds what ``scope`` asks for to a cluster that has just been read."""
    for reader in _READERS:
        cluster = reader(connection, cluster, scope)
    status = replace(cluster.seen, parts=cluster.seen.parts | scope.parts, unread=unread(cluster))
    return replace(cluster, status=status)
