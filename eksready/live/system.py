"""Finds the CNI, the Service proxy, DNS and the autoscalers, whoever installed them."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from eksready.analysis import services
from eksready.catalogue import CATALOGUE, traits_of
from eksready.catalogue.system_software import SUPPLIES, Service, recognise
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.live import webhooks, workloads
from eksready.model.addons import DAEMON_SET, DEPLOYMENT, Addon, AddonState, Workload
from eksready.model.cluster import Cluster
from eksready.model.manifests import Json
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown, known_or

_CATALOGUED = frozenset(workload.name for traits in CATALOGUE.values() for workload in traits.workloads)


def with_system_software(connection: Connection, cluster: Cluster) -> Cluster:
    """Networking that is no EKS add-on joins the add-ons as self-managed, so that the same rules examine it."""
    try:
        system = _read(connection, cluster)
    except KubernetesError as error:
        return replace(cluster, system=Unknown(str(error)))
    own = (
        Addon(
            name,
            address=str(found[0]),
            planned=False,
            self_managed=True,
            namespace=found[0].pod.namespace,
            state=AddonState("ACTIVE", "", connection.clock.now(), workloads=found),
        )
        for name, found in system.workloads.items()
        if name in SUPPLIES and not cluster.addon(name) and not services.left_to_auto_mode(cluster)
    )
    return replace(cluster, system=system, addons=(*cluster.addons, *own))


def _read(connection: Connection, cluster: Cluster) -> SystemSoftware:
    kubernetes = connection.kubernetes
    seen = {str(x): x for addon in cluster.addons if addon.state for x in known_or(addon.state.workloads, ())}
    found: dict[str, tuple[Workload, ...]] = defaultdict(tuple)
    others = []
    for kind in (DEPLOYMENT, DAEMON_SET):
        for software, item in filter(None, kubernetes.read(kind, partial(_of_interest, kind))):
            workload = workloads.workload_from(kind, item)
            if software:
                found[software] += (seen.get(str(workload)) or workloads.with_pods(connection, kind, item),)
            elif workload.desired and workload.name not in _CATALOGUED and str(workload) not in seen:
                others.append(str(workload))
    absent = (service.value for service in Service if service not in found)
    removed = (x for x in absent if kubernetes.get("ServiceAccount", "kube-system", traits_of(x).workloads[0].name))
    has_dns = any(each.desired for each in found.get(Service.DNS, ()))
    served = not has_dns and webhooks.is_served(connection, "kube-system", "kube-dns")
    return SystemSoftware(dict(found), tuple(others), frozenset(removed), served)


def _of_interest(kind: str, item: Json) -> tuple[str, Json] | None:
    metadata, template = item["metadata"], item["spec"]["template"]
    labels = (template.get("metadata") or {}).get("labels") or {}
    software = recognise(kind, metadata["namespace"], metadata["name"], labels)
    return (software, item) if software or (kind == DAEMON_SET and template["spec"].get("hostNetwork")) else None
