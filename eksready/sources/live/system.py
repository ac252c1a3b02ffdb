"""Finds the CNI, the Service proxy, DNS and the autoscalers, whoever installed them."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from functools import partial

from eksready.catalogue import CATALOGUE, CHARTS, traits_of
from eksready.catalogue.entries.charts import CONTROLLERS, LOAD_BALANCER_CONTROLLER
from eksready.catalogue.system_software import (
    CALICO_OVER_VPC_CNI,
    CNI_FOLDERS,
    CNIS,
    SUPPLIES,
    Service,
    is_named,
    is_usual_dns,
    recognise,
)
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.installations import DAEMON_SET, DEPLOYMENT, Workload
from eksready.model.manifests import Json
from eksready.model.scope import Scope, Topic
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live import webhooks, workloads
from eksready.sources.live.objects import release_of
from eksready.sources.live.workloads import Listed

CATALOGUED = frozenset(workload.name for traits in CATALOGUE.values() for workload in traits.workloads)
_CONTROLLERS = tuple(
    {x.name for traits in (*CATALOGUE.values(), *CHARTS.values()) for x in traits.workloads if x.kind == DEPLOYMENT}
    - {Service.DNS.value}
)


def survey(connection: Connection, namespaces: Container[str], *, with_releases: bool) -> Maybe[Listed]:
    """The workloads anywhere that may be system software, all of those in these namespaces, and perhaps Helm's."""

    def kept(kind: str, item: Json) -> tuple[str, Json] | None:
        wanted = item["metadata"]["namespace"] in namespaces or _software(kind, item) or _installs_a_cni(kind, item)
        wanted = wanted or _is_controller(kind, item)
        return (kind, item) if wanted or (with_releases and release_of(item["metadata"])) else None

    try:
        read = connection.kubernetes.read
        return [each for kind in (DEPLOYMENT, DAEMON_SET) for each in read(kind, partial(kept, kind)) if each]
    except KubernetesError as error:
        return Unknown(str(error))


def with_system_software(connection: Connection, cluster: Cluster, listed: Maybe[Listed]) -> Cluster:
    """Takes a ``survey``. Networking that is no EKS add-on also joins the cluster's self-managed installations."""
    try:
        system = listed if isinstance(listed, Unknown) else _read(connection, cluster, listed)
    except KubernetesError as error:
        system = Unknown(str(error))
    if isinstance(system, Unknown):
        return replace(cluster, status=replace(cluster.seen, system=system))
    own = (
        workloads.self_managed(name, found)
        for name, found in system.workloads.items()
        if name in SUPPLIES and not cluster.installation(name)
    )
    return replace(cluster, status=replace(cluster.seen, system=system), self_managed=(*cluster.self_managed, *own))


def with_controllers(cluster: Cluster, listed: Maybe[Listed]) -> Cluster:
    """Adds the controllers that call AWS and are no Helm release. None of them can work as the default account."""
    found = []
    for kind, item in (each for each in known_or(listed, []) if each[0] == DEPLOYMENT):
        name = item["metadata"]["name"]
        software = LOAD_BALANCER_CONTROLLER if name.endswith(LOAD_BALANCER_CONTROLLER) else _software(kind, item)
        if software in CONTROLLERS and not cluster.installation(software):
            workload = workloads.workload_from(kind, item)
            found += [workloads.self_managed(software, (workload,))] * (workload.service_account not in ("", "default"))
    return replace(cluster, self_managed=(*cluster.self_managed, *found))


def with_cnis(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    def cni(item: Json) -> tuple[str, frozenset[str]] | None:
        software = _software(DAEMON_SET, item)
        return (software, workloads.workload_from(DAEMON_SET, item).switches) if software in CNIS else None

    def read() -> Maybe[tuple[tuple[str, frozenset[str]], ...]]:
        try:
            return tuple(filter(None, connection.kubernetes.read(DAEMON_SET, cni)))
        except KubernetesError as error:
            return Unknown(str(error))

    if not scope.has(Topic.CNI):
        return cluster
    return replace(cluster, status=replace(cluster.seen, cnis=connection.recently(Topic.CNI, read)))


def _read(connection: Connection, cluster: Cluster, listed: Listed) -> SystemSoftware:
    kubernetes = connection.kubernetes
    seen = {str(x): x for addon in cluster.addons if addon.status for x in known_or(addon.status.workloads, ())}
    found: dict[str, tuple[Workload, ...]] = defaultdict(tuple)
    others, controllers, chained = [], [], set()
    for kind, item in listed:
        if software := _software(kind, item):
            workload = workloads.workload_from(kind, item)
            found[software] += (seen.get(str(workload), workload),)
            if any(CALICO_OVER_VPC_CNI in (x.get("env") or ()) for x in item["spec"]["template"]["spec"]["containers"]):
                chained.add(software)
        elif _installs_a_cni(kind, item):
            workload = workloads.workload_from(kind, item)
            if workload.name not in CATALOGUED and str(workload) not in seen:
                others.append(workload)
        elif _is_controller(kind, item):
            controllers.append(workloads.workload_from(kind, item))
    dns = found.pop(Service.DNS.value, ())
    usual = tuple(each for each in dns if is_usual_dns(each.name, each.pod.labels))
    served = None if any(x.desired for x in usual) else webhooks.is_served(connection, "kube-system", "kube-dns")
    # While the Service that pods ask has no endpoint, another CoreDNS that is running must be there for something else.
    if dns := tuple(each for each in dns if served is not False or each in usual or not each.ready):
        found[Service.DNS.value] = dns
    absent = (service.value for service in Service if service not in found)
    removed = (x for x in absent if kubernetes.get("ServiceAccount", "kube-system", traits_of(x).workloads[0].name))
    return SystemSoftware(
        dict(found), tuple(others), frozenset(chained), frozenset(removed), bool(served), tuple(controllers)
    )


def _software(kind: str, item: Json) -> str:
    return recognise(kind, item["metadata"]["namespace"], item["metadata"]["name"], _pod_labels(item))


def _is_controller(kind: str, item: Json) -> bool:
    name = item["metadata"]["name"]
    may_be = kind == DEPLOYMENT and name.endswith(_CONTROLLERS)
    return may_be and any(is_named(name, _pod_labels(item), usual) for usual in _CONTROLLERS)


def _pod_labels(item: Json) -> Json:
    return (item["spec"]["template"].get("metadata") or {}).get("labels") or {}


def _installs_a_cni(kind: str, item: Json) -> bool:
    volumes = item["spec"]["template"]["spec"].get("volumes") or ()
    mounted = ((each.get("hostPath") or {}).get("path", "") for each in volumes)
    return kind == DAEMON_SET and any(path.startswith(CNI_FOLDERS) for path in mounted)
