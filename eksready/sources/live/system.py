"""Finds the CNI, the Service proxy, DNS and the autoscalers, whoever installed them."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from eksready.catalogue import CATALOGUE, traits_of
from eksready.catalogue.system_software import (
    CALICO_OVER_VPC_CNI,
    CNI_FOLDERS,
    SUPPLIES,
    Service,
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
from eksready.model.unknown import Unknown, known_or
from eksready.sources.live import webhooks, workloads

_CATALOGUED = frozenset(workload.name for traits in CATALOGUE.values() for workload in traits.workloads)


def with_system_software(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """Networking that is no EKS add-on also joins the cluster's self-managed installations."""
    if not scope.has(Topic.SYSTEM_SOFTWARE):
        return cluster
    try:
        system = _read(connection, cluster)
    except KubernetesError as error:
        return replace(cluster, status=replace(cluster.seen, system=Unknown(str(error))))
    own = (
        workloads.self_managed(name, found)
        for name, found in system.workloads.items()
        if name in SUPPLIES and not cluster.installation(name)
    )
    return replace(cluster, status=replace(cluster.seen, system=system), self_managed=(*cluster.self_managed, *own))


def _read(connection: Connection, cluster: Cluster) -> SystemSoftware:
    kubernetes = connection.kubernetes
    seen = {str(x): x for addon in cluster.addons if addon.status for x in known_or(addon.status.workloads, ())}
    found: dict[str, tuple[Workload, ...]] = defaultdict(tuple)
    others, chained = [], set()
    for kind in (DEPLOYMENT, DAEMON_SET):
        for software, item in filter(None, kubernetes.read(kind, partial(_of_interest, kind))):
            workload = workloads.workload_from(kind, item)
            if software:
                found[software] += (seen.get(str(workload), workload),)
                if any(
                    CALICO_OVER_VPC_CNI in (x.get("env") or ()) for x in item["spec"]["template"]["spec"]["containers"]
                ):
                    chained.add(software)
            elif workload.name not in _CATALOGUED and str(workload) not in seen:
                others.append(workload)
    dns = found.pop(Service.DNS.value, ())
    usual = tuple(each for each in dns if is_usual_dns(each.name, each.pod.labels))
    served = None if any(x.desired for x in usual) else webhooks.is_served(connection, "kube-system", "kube-dns")
    # While the Service that pods ask has no endpoint, another CoreDNS that is running must be there for something else.
    if dns := tuple(each for each in dns if served is not False or each in usual or not each.ready):
        found[Service.DNS.value] = dns
    absent = (service.value for service in Service if service not in found)
    removed = (x for x in absent if kubernetes.get("ServiceAccount", "kube-system", traits_of(x).workloads[0].name))
    return SystemSoftware(dict(found), tuple(others), frozenset(chained), frozenset(removed), bool(served))


def _of_interest(kind: str, item: Json) -> tuple[str, Json] | None:
    metadata, template = item["metadata"], item["spec"]["template"]
    labels = (template.get("metadata") or {}).get("labels") or {}
    software = recognise(kind, metadata["namespace"], metadata["name"], labels)
    return (software, item) if software or (kind == DAEMON_SET and _installs_a_cni(template["spec"])) else None


def _installs_a_cni(pod: Json) -> bool:
    mounted = ((each.get("hostPath") or {}).get("path", "") for each in pod.get("volumes") or ())
    return any(path.startswith(CNI_FOLDERS) for path in mounted)
