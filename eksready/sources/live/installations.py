"""The add-ons, system software and releases of a scope, which can share one list of Deployments and DaemonSets."""

from dataclasses import replace
from functools import partial

from eksready.clients.connection import Connection
from eksready.clients.deadline import started
from eksready.model.cluster import Cluster
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown
from eksready.sources.live import addons, edits, releases, system, workloads


def with_installations(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    # Kubernetes lists Helm's records while AWS describes the add-ons, so a cluster that has none loses no time.
    listing = started(partial(releases.records_in, connection)) if scope.has(Topic.RELEASE) else None
    found = addons.in_scope(connection, cluster, scope)
    records = listing.result() if listing else None
    namespaces = {workloads.namespace_of(each) for each in found}
    surveys = scope.has(Topic.SYSTEM_SOFTWARE)
    listed = system.survey(connection, namespaces, with_releases=records is not None) if surveys else None
    # One who may not list the whole cluster may still list an add-on's namespace.
    shared = None if isinstance(listed, Unknown) else listed
    found = workloads.with_workloads(connection, found, cluster.addons, shared)
    cluster = replace(cluster, addons=(*cluster.addons, *found))
    if scope.has(Topic.NEXT_NODES):
        edited = edits.read_edits(connection, cluster, cluster.addons, shared)
        cluster = replace(cluster, addons=tuple(replace(x, edits=edited[x.name]) for x in cluster.addons))
    if listed is not None:
        cluster = system.with_system_software(connection, cluster, listed)
    cluster = releases.with_wanted(connection, cluster, scope.releases)
    cluster = releases.with_discovered(connection, cluster, scope, records, None if records is None else listed)
    return system.with_controllers(cluster, listed) if scope.has(Topic.NEXT_NODES) and listed is not None else cluster
