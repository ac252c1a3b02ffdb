"""The model of a cluster that exists, read from AWS and Kubernetes."""

from collections.abc import Sequence
from dataclasses import replace

from eksready.analysis import ordering, stuck_nodes
from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.unknown import Unknown
from eksready.sources.live import (
    addons,
    addresses,
    budgets,
    compute,
    grants,
    nodes,
    start_ups,
    system,
    updates,
    webhooks,
    workloads,
)
from eksready.sources.live.replies import health_issues
from eksready.sources.live.unread import unread


def read_cluster(
    connection: Connection, wanted: Sequence[Addon] | None = None, dialect: Dialect = Dialect.JSON
) -> Cluster:
    """Reads the compute, and the add-ons in ``wanted`` with their prerequisites. That is cheap enough to poll.

    Without ``wanted``, it reads every add-on and all else that a diagnosis can use.
    Whatever Kubernetes or a missing permission keeps from us becomes an unknown value, not a failure.
    """
    description = connection.description
    cluster = Cluster(
        name=connection.name,
        address=connection.name,
        dialect=dialect,
        live=True,
        arn=connection.arn,
        version=description.get("version") or Unknown("EKS gave no version"),
        auto_mode=bool(description.get("computeConfig", {}).get("enabled")),
        hybrid=bool(description.get("remoteNetworkConfig")),
        private_endpoint=bool(description.get("resourcesVpcConfig", {}).get("endpointPrivateAccess")),
        ip_family=description.get("kubernetesNetworkConfig", {}).get("ipFamily") or "ipv4",
        examined=wanted is None,
        status=description.get("status", ""),
        issues=health_issues(description),
    )
    cluster = nodes.with_nodes(connection, cluster)
    # From here on, AWS can give reasons of its own for compute that is not seen.
    pools_refused = cluster.unseen_compute
    cluster = start_ups.with_start_ups(connection, compute.with_compute(connection, cluster))
    if wanted is None:
        found = addons.existing(connection, addons.names(connection))
    else:
        found = tuple(addons.with_state(connection, addon) for addon in wanted)
        needed = {name for addon in found for name in (*ordering.prerequisites(cluster, addon), *addon.after)}
        needed.update(stuck_nodes.awaiting_drivers(cluster))
        found += addons.existing(connection, sorted(needed - {addon.name for addon in found}))
    cluster = workloads.with_workloads(connection, replace(cluster, addons=found))
    if cluster.examined:
        cluster = system.with_system_software(connection, cluster)
        cluster = replace(
            grants.with_grants(connection, cluster),
            budgets=budgets.read_budgets(connection, suspects_only=True),
            webhooks=webhooks.read_webhooks(connection),
            corefile=workloads.corefile(connection, cluster),
        )
        cluster = updates.with_update_errors(connection, cluster)
    cluster = replace(cluster, self_installed=workloads.self_installed(connection, cluster))
    cluster = addons.with_identities(connection, addresses.with_addresses(connection, cluster))
    return replace(cluster, unread=unread(cluster, pools_refused))
