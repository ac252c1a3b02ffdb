"""One look at a live cluster: the source reads a scope, and the scope widens for as long as analysis has leads."""

from collections.abc import Sequence
from dataclasses import replace

from eksready.analysis.leads import worth_reading
from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.releases import Release
from eksready.model.scope import FOR_A_READER, WHOLE_CLUSTER, Part, Scope
from eksready.model.topology import Network
from eksready.sources import live


def observe(
    connection: Connection,
    addons: Sequence[Addon] | None = None,
    dialect: Dialect = Dialect.JSON,
    also: frozenset[Part] = frozenset(),
    releases: Sequence[Release] = (),
) -> Cluster:
    """The compute, these add-ons and releases with their prerequisites, and what could explain a symptom.

    That is cheap enough to poll. ``also`` is read even without a lead. Without ``addons``, it is the whole cluster.
    """
    if addons is None:
        cluster = live.read_cluster(connection, replace(WHOLE_CLUSTER, releases=tuple(releases)))
    else:
        cluster = live.read_cluster(connection, Scope())
        # Prerequisites are asked for along with the add-ons, so that a namespace that they share is listed once.
        leads = worth_reading(replace(cluster, addons=tuple(addons)))
        cluster = live.read_more(connection, cluster, Scope(tuple(addons), leads | also, releases=tuple(releases)))
    return replace(with_what_is_worth_reading(connection, cluster), dialect=dialect)


def observe_in(connection: Connection, network: Network | None) -> Cluster:
    """The whole cluster with every Helm release. Its network may have been read already."""
    return with_what_is_worth_reading(connection, live.read_cluster(connection, replace(FOR_A_READER, network=network)))


def with_what_is_worth_reading(connection: Connection, cluster: Cluster) -> Cluster:
    while leads := worth_reading(cluster):
        cluster = live.read_more(connection, cluster, Scope(parts=leads))
    return cluster
