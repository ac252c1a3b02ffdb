"""Whether DNS would outlast the loss of one node."""

from eksready.analysis import installations, services, stuck_nodes
from eksready.analysis.restart import dns, rescheduling, supply
from eksready.catalogue.system_software import Service
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.installations import DEPLOYMENT, Installation, Pod, Workload
from eksready.model.system import SystemSoftware


@frozen
class Spread:
    owner: Installation
    workload: Workload
    pods: tuple[Pod, ...]
    """The ready ones."""
    other_node: str = ""
    """One that has none of them, and would take one."""

    @property
    def nodes(self) -> frozenset[str]:
        return frozenset(pod.node for pod in self.pods)

    @property
    def is_needlessly_narrow(self) -> bool:
        return len(self.nodes) == 1 and (bool(self.other_node) or self.pods[0].on_fargate)


def spread(cluster: Cluster) -> Spread | None:
    """None unless CoreDNS is at rest, is needed, and its pods were read."""
    owner, system = installations.named(cluster, Service.DNS), cluster.seen.system
    if owner is None or owner.status is None or not owner.status.is_settled or services.left_to_auto_mode(cluster):
        return None
    # A second Deployment may stand behind the same Service.
    copies = system.workloads.get(Service.DNS, ()) if isinstance(system, SystemSoftware) else ()
    workloads = {str(each): each for each in (*copies, *dns.workloads_of(owner)) if each.desired}.values()
    pods = tuple(pod for each in workloads for pod in each.pods if pod.ready)
    is_at_rest = all(each.kind == DEPLOYMENT and each.healthy for each in workloads)
    if not pods or not is_at_rest or len(pods) != sum(each.desired for each in workloads):
        return None
    workload, taken = next(iter(workloads)), {pod.node for pod in pods}
    kinds = supply.kinds(cluster, [workload.pod], without=taken) if len(taken) == 1 else []
    others = (each.example for each in rescheduling.takers(workload.pod, kinds))
    return Spread(owner, workload, pods, next((x.name for x in others if x.age > stuck_nodes.grace(cluster)), ""))
