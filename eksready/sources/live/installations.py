"""The add-ons and the system software of a scope, which can share one list of Deployments and DaemonSets."""

from dataclasses import replace

from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown
from eksready.sources.live import addons, system, workloads


def with_installations(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    found = addons.in_scope(connection, cluster, scope)
    namespaces = {workloads.namespace_of(each) for each in found}
    listed = system.survey(connection, namespaces) if scope.has(Topic.SYSTEM_SOFTWARE) else None
    # One who may not list the whole cluster may still list an add-on's namespace.
    found = workloads.with_workloads(connection, found, cluster.addons, None if isinstance(listed, Unknown) else listed)
    cluster = replace(cluster, addons=(*cluster.addons, *found))
    return cluster if listed is None else system.with_system_software(connection, cluster, listed)
