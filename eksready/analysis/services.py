"""Does the cluster have a CNI, a Service proxy and DNS, and does it need them?"""

from eksready.catalogue.system_software import SUPPLIES, Service
from eksready.model.cluster import Cluster
from eksready.model.compute import COMPUTE_TYPE_LABEL, Node
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown, known_or


def left_to_auto_mode(cluster: Cluster) -> bool:
    """Auto Mode's nodes have all three built in, and the cluster has no node of another kind."""
    if isinstance(cluster.nodes, Unknown):
        return cluster.auto_mode and not cluster.node_groups and not cluster.fargate_profiles
    return cluster.auto_mode and not nodes_that_need(cluster, Service.DNS)


def nodes_that_need(cluster: Cluster, service: Service) -> list[Node]:
    built_in = ("auto",) if service is Service.DNS else ("auto", "fargate")
    return [x for x in known_or(cluster.nodes, ()) if x.host.labels.get(COMPUTE_TYPE_LABEL) not in built_in]


def suppliers(cluster: Cluster, service: Service) -> list[str]:
    """What is meant to supply the service, healthy or not."""
    system = cluster.system
    if not isinstance(system, SystemSoftware):
        return []
    found = [
        name
        for name, workloads in system.workloads.items()
        if service in SUPPLIES.get(name, ()) and any(each.desired for each in workloads)
    ]
    return [*found, *(["the pods behind the kube-dns Service"] * (service is Service.DNS and system.dns_is_served))]


def stand_in(cluster: Cluster, addon_name: str) -> str:
    """What else may do this add-on's job, so that it can have been stopped on purpose. Empty if nothing does."""
    if addon_name not in tuple(Service):
        return ""
    if left_to_auto_mode(cluster):
        return "Auto Mode"
    return ", ".join(each for each in suppliers(cluster, Service(addon_name)) if each != addon_name)
