"""What a pod needs only as it starts, and so runs on without: its service account and, for CoreDNS, its Corefile."""

from dataclasses import replace

from eksready.catalogue.system_software import Service
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.corefile import KEY, Corefile
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.objects import config_map, last_written


def with_service_accounts(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    def exists(account: str) -> Maybe[bool]:
        namespace, _, name = account.partition("/")
        try:
            return connection.kubernetes.get("ServiceAccount", namespace, name) is not None
        except KubernetesError as error:
            return Unknown(str(error))

    found = {each: exists(each) for each in scope.names(Topic.SERVICE_ACCOUNT)}
    accounts = {**cluster.seen.service_accounts, **found}
    return replace(cluster, status=replace(cluster.seen, service_accounts=accounts)) if found else cluster


def with_corefile(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """Adds the Corefile in CoreDNS's ConfigMap, which can differ from the add-on's configuration."""
    coredns = cluster.installation(Service.DNS)
    if not scope.has(Topic.COREFILE) or coredns is None:
        return cluster
    workloads = known_or(coredns.status.workloads, ()) if coredns.status else ()
    mounted = [x for each in workloads if each.desired for x in each.config_maps]
    mount = max(mounted, key=lambda x: (KEY in x.keys, x.name == "coredns"), default=None)
    namespace, name = coredns.spec.namespace or "kube-system", mount.name if mount else "coredns"
    item = config_map(connection, namespace, name)
    corefile: Maybe[Corefile]
    if isinstance(item, Unknown):
        corefile = item
    elif item is None:
        corefile = Corefile(namespace, name, None, has_config_map=False, is_required=mount is not None)
    else:
        text, age = (item.get("data") or {}).get(KEY), last_written(item, connection.clock.now())
        corefile = Corefile(namespace, name, text, unchanged_for=age, is_required=bool(mount and KEY in mount.keys))
    return replace(cluster, status=replace(cluster.seen, corefile=corefile))
