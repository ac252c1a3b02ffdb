"""Will anything add a node for Pending pods? Karpenter and Cluster Autoscaler are pods, and need a place first."""

from eksready.analysis import fargate, health, joining, stuck_nodes
from eksready.analysis.placement import START_UP_GRACE, Option, Outlook, Placement, place
from eksready.analysis.workloads import deployments_of, planned_deployments
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER, KARPENTER
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.installations import Installation, Workload
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Maybe, Unknown, known_or

NOWHERE_TO_RUN = "has nowhere to run"
SCALED_TO_ZERO = "is scaled to 0"
_NOTHING_RUNS = "the cluster has no running node, so an autoscaler has nowhere to run either"


@frozen
class Outage:
    """An autoscaler that has no ready pod, and will get none by itself."""

    workload: Workload
    why: str
    """Reads on from the autoscaler's name."""
    evidence: tuple[str, ...] = ()


def nothing_runs(cluster: Cluster) -> bool:
    """No pod runs in this live cluster, and no node is on its way, so no autoscaler can start one."""
    if not cluster.status or cluster.spec.auto_mode or cluster.unseen_compute:
        return False
    if any(node.ready or node.unready_for <= START_UP_GRACE for node in known_or(cluster.seen.nodes, ())):
        return False
    return not any(_may_have_nodes(cluster, each) for each in cluster.node_groups) and not _may_use_fargate(cluster)


def _may_have_nodes(cluster: Cluster, group: NodeGroup) -> bool:
    return (
        group.spec.desired_size != 0
        and not (group.status and group.status.deleting)
        and not joining.blockers(cluster, group)
    )


def _may_use_fargate(cluster: Cluster) -> bool:
    if not isinstance(cluster.seen.system, SystemSoftware) or isinstance(cluster.seen.nodes, Unknown):
        return bool(cluster.fargate_profiles)
    scalers = (*_controllers(cluster, KARPENTER), *_controllers(cluster, CLUSTER_AUTOSCALER))
    return any(fargate.profile_for(cluster, each.pod) is not None for each in scalers)


def deployments_to_place(cluster: Cluster, addon: Installation) -> Maybe[tuple[Workload, ...]]:
    """Where AWS alone shows that nothing runs, a diagnosis needs no Kubernetes: the catalogue's pods will do."""
    found = deployments_of(addon)
    if isinstance(found, Unknown) and cluster.seen.is_whole and nothing_runs(cluster):
        return tuple(each for each in known_or(planned_deployments(addon), ()) if each.desired) or found
    return found


def why_no_node_comes(cluster: Cluster, addon: Installation, placement: Placement) -> tuple[str, ...]:
    """Why pods that need a new node will get none. Empty unless every autoscaler that could add it is down."""
    # An autoscaler outside the cluster shows itself only once there are Pending pods, so a new add-on may go ahead.
    if addon.status is not None and nothing_runs(cluster):
        return (_NOTHING_RUNS,)
    needed = sorted({_launcher(each) for each in placement.options if each.outlook is Outlook.ON_DEMAND})
    outages = [outage(cluster, name) for name in needed]
    return tuple(f"{each.workload} {each.why}" for each in outages if each) if all(outages) else ()


def outage(cluster: Cluster, name: str) -> Outage | None:
    """Why that autoscaler is down. None if it works, or was not found: it may run outside the cluster."""
    # Auto Mode's pools look like Karpenter's, and EKS runs their controller.
    if name == KARPENTER and cluster.spec.auto_mode:
        return None
    found = [_outage(cluster, each) for each in _controllers(cluster, name)]
    return min(filter(None, found), key=lambda x: x.why == SCALED_TO_ZERO, default=None) if all(found) else None


def _outage(cluster: Cluster, workload: Workload) -> Outage | None:
    if workload.ready:
        return None
    if not workload.desired:
        return Outage(workload, SCALED_TO_ZERO)
    if any(map(health.is_failing, workload.pods)):
        return Outage(workload, "is failing")
    if not cluster.node_groups and health.awaits_first_nodes(cluster, workload):
        return None
    options = place(cluster, workload.pod).options
    usable = [each for each in options if each.outlook is not Outlook.NOWHERE]
    if not any(each.outlook is not Outlook.ON_DEMAND or _is_working(cluster, _launcher(each)) for each in usable):
        why = ("only a new node would take it, and no working autoscaler could add that one",) if usable else ()
        return Outage(workload, NOWHERE_TO_RUN, (*Placement(options).evidence(), *why))
    overdue = workload.pods and all(pod.unchanged_for > stuck_nodes.grace(cluster) for pod in workload.pods)
    coming = any(each.outlook is not Outlook.READY for each in usable)
    return Outage(workload, "is not coming up") if (overdue and not coming) or workload.refusal else None


def _controllers(cluster: Cluster, name: str) -> tuple[Workload, ...]:
    return cluster.seen.system.workloads.get(name, ()) if isinstance(cluster.seen.system, SystemSoftware) else ()


def _launcher(option: Option) -> str:
    return KARPENTER if option.is_pool else CLUSTER_AUTOSCALER


def _is_working(cluster: Cluster, name: str) -> bool:
    return (name == KARPENTER and cluster.spec.auto_mode) or any(each.ready for each in _controllers(cluster, name))
