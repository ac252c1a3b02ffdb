"""The model of a cluster that exists, read from AWS and Kubernetes."""

from collections.abc import Sequence
from dataclasses import replace

from eksready.analysis import ordering
from eksready.clients.connection import Connection
from eksready.live import addons, compute, nodes, workloads
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.unknown import Unknown


def read_cluster(
    connection: Connection, wanted: Sequence[Addon] | None = None, dialect: Dialect = Dialect.JSON
) -> Cluster:
    """Reads the compute, and the add-ons in ``wanted`` with their prerequisites. Without ``wanted``, every add-on.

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
        private_endpoint=bool(description.get("resourcesVpcConfig", {}).get("endpointPrivateAccess")),
    )
    cluster = compute.with_compute(connection, nodes.with_nodes(connection, cluster))
    if wanted is None:
        found = addons.existing(connection, addons.names(connection))
    else:
        found = tuple(addons.with_state(connection, addon) for addon in wanted)
        needed = {name for addon in found for name in (*ordering.prerequisites(cluster, addon), *addon.after)}
        found += addons.existing(connection, sorted(needed - {addon.name for addon in found}))
    return addons.with_identities(connection, workloads.with_workloads(connection, replace(cluster, addons=found)))
