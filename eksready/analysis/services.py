"""Does the cluster have a CNI, a Service proxy and DNS, and does it need them?"""

from eksready.analysis.fit import Barrier, fit
from eksready.catalogue.system_software import SUPPLIES, Service
from eksready.model.cluster import Cluster
from eksready.model.compute import COMPUTE_TYPE_LABEL, Node
from eksready.model.installations import Installation, Workload
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown, known_or


def left_to_auto_mode(cluster: Cluster) -> bool:
    """Auto Mode's nodes have all three built in, and the cluster has no node of another kind."""
    if isinstance(cluster.seen.nodes, Unknown):
        return cluster.spec.auto_mode and not cluster.node_groups and not cluster.fargate_profiles
    return cluster.spec.auto_mode and not nodes_that_need(cluster, Service.DNS)


def nodes_that_need(cluster: Cluster, service: Service) -> list[Node]:
    """Fargate and Windows have a CNI and a proxy of their own."""
    nodes = [x for x in known_or(cluster.seen.nodes, ()) if x.host.labels.get(COMPUTE_TYPE_LABEL) != "auto"]
    if service is Service.DNS:
        return nodes
    own = ((COMPUTE_TYPE_LABEL, "fargate"), ("kubernetes.io/os", "windows"))
    return [x for x in nodes if not any(x.host.labels.get(key) == value for key, value in own)]


def suppliers(cluster: Cluster, service: Service) -> list[str]:
    """What is meant to supply the service, healthy or not."""
    system = cluster.seen.system
    if not isinstance(system, SystemSoftware):
        return []
    found = [
        name
        for name, workloads in system.workloads.items()
        if service in SUPPLIES.get(name, ()) and not (service is Service.CNI and name in system.chained)
        if any(_is_in_use(cluster, service, each) for each in workloads)
    ]
    return [*found, *(["the pods behind the kube-dns Service"] * (service is Service.DNS and system.dns_is_served))]


def unknown_suppliers(cluster: Cluster, service: Service) -> list[str]:
    """DaemonSets that could be supplying it."""
    if service is Service.DNS or not isinstance(cluster.seen.system, SystemSoftware):
        return []
    return [str(each) for each in cluster.seen.system.other_agents if _is_in_use(cluster, service, each)]


def _is_in_use(cluster: Cluster, service: Service, workload: Workload) -> bool:
    if service is Service.DNS:
        return bool(workload.desired)
    nodes = nodes_that_need(cluster, service)
    # Hybrid nodes have a CNI that is for them alone.
    nodes = [each for each in nodes if each.host.labels.get(COMPUTE_TYPE_LABEL) != "hybrid"] or nodes
    # With no node at the moment, a DaemonSet wants no pod and is still meant for the next one.
    return not nodes or bool(workload.desired and any(_selects(workload, each) for each in nodes))


def _selects(workload: Workload, node: Node) -> bool:
    return not any(each.barrier is Barrier.SELECTOR for each in fit(workload.pod, node.host).obstacles)


def stand_in(cluster: Cluster, addon: Installation) -> str:
    """What else may do this add-on's job, so that it can have been stopped on purpose. Empty if nothing does."""
    if addon.name not in tuple(Service):
        return ""
    if left_to_auto_mode(cluster):
        return "Auto Mode"
    if not isinstance(cluster.seen.system, SystemSoftware):
        return ""
    service, own = Service(addon.name), addon.seen_workloads
    copies = (str(x) for x in cluster.seen.system.workloads.get(service, ()) if x.desired and x not in own)
    others = (each for each in suppliers(cluster, service) if each != service)
    return ", ".join((*copies, *others, *unknown_suppliers(cluster, service)))
