"""What a live add-on's pods, and the nodes under them, say about it."""

from collections import Counter
from datetime import timedelta

from eksready.analysis import stuck_nodes
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.installations import DAEMON_SET, JOB, InstallationStatus, Pod, Workload
from eksready.model.unknown import known_or
from eksready.model.wording import plural

TIME_TO_START = timedelta(minutes=5)

# A container in one of these states has already failed at least once.
_FAILING = ("CrashLoopBackOff", "ImagePullBackOff", "ErrImage", "InvalidImageName", "CreateContainer", "RunContainer")
# Twenty minutes by default.
_GRACES_FOR_FIRST_NODES = 4
# Twenty minutes by default, which is longer than EKS has been seen to lag.
_GRACES_TO_FINISH = 4


def time_to_finish(cluster: Cluster) -> timedelta:
    """How long EKS may take to create or update an add-on, or to notice a change in its health."""
    return _GRACES_TO_FINISH * stuck_nodes.grace(cluster)


def is_healthy(status: InstallationStatus) -> bool:
    """ACTIVE or deployed, with nothing wrong in the workloads that could be read."""
    return status.is_settled and not unhealthy_workloads(status)


def is_serving(status: InstallationStatus) -> bool:
    """Healthy, but for a few DaemonSet pods: a large cluster always has a node that is coming, going or ill."""
    return status.is_settled and all(map(lacks_only_a_few, unhealthy_workloads(status)))


def lacks_only_a_few(workload: Workload) -> bool:
    few_fail = sum(map(is_failing, workload.pods)) <= _spare(workload)
    return workload.kind == DAEMON_SET and workload.ready > 0 and few_fail


def _spare(workload: Workload) -> int:
    """How many pods may fail: none during a rollout, where the first to fail are those of the new version."""
    return 0 if workload.rolling else workload.desired // 10


def unhealthy_workloads(status: InstallationStatus | None) -> tuple[Workload, ...]:
    return tuple(each for each in known_or(status.workloads, ()) if not each.healthy) if status else ()


def pods_are_healthy(status: InstallationStatus) -> bool:
    """Its workloads were found and are healthy, whatever its installer says."""
    return bool(known_or(status.workloads, ())) and not unhealthy_workloads(status)


def is_failing(pod: Pod) -> bool:
    return pod.waiting.startswith(_FAILING)


def nodes_that_are_down(cluster: Cluster) -> frozenset[str]:
    """Every DaemonSet has a pod on such a node, through no fault of its own. Empty if there are more than a few."""
    nodes = known_or(cluster.seen.nodes, ())
    down = frozenset(x.name for x in nodes if not x.ready and not lacks_cni(x))
    return down if len(down) <= max(1, len(nodes) // 10) else frozenset()


def is_stuck(cluster: Cluster, workload: Workload, pod: Pod) -> bool:
    """It fails, or has had the time to start."""
    if cluster.seen.is_whole and pod.unschedulable and awaits_first_nodes(cluster, workload):
        return False
    return not pod.ready and (is_failing(pod) or pod.unchanged_for > TIME_TO_START)


def awaits_first_nodes(cluster: Cluster, workload: Workload) -> bool:
    """It has never run, in a cluster that is still being built. EKS installs CoreDNS well before there is a node."""
    grace = stuck_nodes.grace(cluster)
    if workload.has_run or any(node.age > grace for node in known_or(cluster.seen.nodes, ())):
        return False
    return all(pod.age <= _GRACES_FOR_FIRST_NODES * grace for pod in workload.pods)


def lacks_cni(node: Node) -> bool:
    return "cni" in node.unready_reason.lower() or "NetworkPlugin" in node.unready_reason


def describe(workload: Workload) -> tuple[str, ...]:
    """The workload's count of ready pods, then each distinct reason for which pods are not ready."""
    reasons = Counter(pod.unschedulable or pod.waiting or "starting" for pod in workload.pods if not pod.ready)
    state = f"{workload.ready} of {workload.desired} ready{', rolling out' if workload.rolling else ''}"
    if workload.kind == JOB:
        state = f"failed ({workload.failure})" if workload.failure else "not completed"
    return (
        f"{workload}{f', a {workload.hook} hook' if workload.hook else ''}: {state}",
        *(f"{plural(count, 'pod')}: {reason}" for reason, count in reasons.items()),
        *[f"the kubelet: {pod.pull_failure}" for pod in workload.pods if pod.pull_failure][:1],
        *([f"its pods cannot be created: {workload.refusal}"] if workload.refusal else []),
    )
