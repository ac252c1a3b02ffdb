"""An add-on's pods that will do their job only if they are created again."""

from collections.abc import Iterator

from eksready.analysis import fargate, health, stuck_nodes
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile
from eksready.model.installations import DAEMON_SET, DEPLOYMENT, Identity, Installation, Pod, Workload
from eksready.model.unknown import known_or


@frozen
class Stale:
    """Pods of one workload that need a restart."""

    workload: Workload
    pods: tuple[Pod, ...]
    why: str
    """Reads on from "pods"."""


def created_too_early(cluster: Cluster, addon: Installation) -> Iterator[Stale]:
    """Pods that are not ready, now that what they missed is there."""
    for workload in health.unhealthy_workloads(addon.status):
        stale = [(pod, why) for pod in workload.pods if (why := _missed(cluster, addon, workload, pod))]
        if stale:
            yield Stale(workload, tuple(pod for pod, _ in stale), "; ".join(dict.fromkeys(why for _, why in stale)))


def _missed(cluster: Cluster, addon: Installation, workload: Workload, pod: Pod) -> str:
    """Fargate and credentials are both assigned when a pod is admitted, and never afterwards."""
    if pod.ready:
        return ""
    if workload.kind == DEPLOYMENT and pod.unschedulable and not pod.on_fargate and not pod.spec.avoids_fargate:
        profile = fargate.profile_for(cluster, pod.spec)
        if isinstance(profile, FargateProfile) and profile.phase == "ACTIVE":
            return f"created before Fargate profile {profile.name}"
    if health.is_failing(pod) and not pod.has_credentials and _has_identity(cluster, addon, pod):
        return "created before the add-on's IAM identity"
    return ""


def _has_identity(cluster: Cluster, addon: Installation, pod: Pod) -> bool:
    if (pod.spec.namespace, pod.service_account) in known_or(cluster.seen.pod_identities, frozenset()):
        agent = cluster.addon(IDENTITY_AGENT)
        return not pod.on_fargate and not (agent and agent.status and health.unhealthy_workloads(agent.status))
    return addon.spec.identity is Identity.IRSA and pod.service_account == traits_of(addon).service_account


def on_tainted_nodes(cluster: Cluster, addon: Installation) -> list[tuple[Workload, tuple[Pod, ...]]]:
    """A CSI driver's node pods, on the nodes that still have its start-up taint."""
    nodes = {node.name for node in stuck_nodes.awaiting_drivers(cluster).get(addon.name, ())}
    workloads = known_or(addon.status.workloads, ()) if addon.status and nodes else ()
    return [(x, tuple(pod for pod in x.pods if pod.node in nodes)) for x in workloads if x.kind == DAEMON_SET]


def left_their_taint(cluster: Cluster, addon: Installation) -> Iterator[Stale]:
    """Pods that have long been ready. A driver stops once it believes its taint gone, and a restart mends that."""
    grace = stuck_nodes.grace(cluster)
    for workload, pods in on_tainted_nodes(cluster, addon):
        if idle := tuple(pod for pod in pods if pod.ready and pod.unchanged_for > grace):
            yield Stale(workload, idle, f"that never removed the taint {traits_of(addon).startup_taint}")
