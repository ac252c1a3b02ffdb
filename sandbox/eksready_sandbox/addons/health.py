"""An add-on's health, from its workloads and their pods."""

from collections.abc import Sequence
from dataclasses import dataclass

from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.objects import condition, is_deleted, is_ready, is_unschedulable, labels_of

TOO_FEW = "it doesn't have the desired number of replicas."


@dataclass(frozen=True)
class Ailment:
    """Why workloads are not healthy."""

    reason: str
    stuck: bool
    """False if it may only be a rollout that has not finished."""

    @property
    def issue(self) -> Json:
        """The health issue that EKS reports."""
        return {"code": "InsufficientNumberOfReplicas", "message": f"The add-on is unhealthy because {self.reason}"}


def diagnose(workloads: Sequence[Json | None], pods: Sequence[Json]) -> Ailment | None:
    """None if every workload is there and fully rolled out."""
    present = [workload for workload in workloads if workload]
    if len(present) < len(workloads):
        return Ailment(TOO_FEW, stuck=True)
    if all(map(_is_rolled_out, present)):
        return None
    sick = [pod for workload in present if not _is_rolled_out(workload) for pod in _pods_of(workload, pods)]
    if unscheduled := [pod for pod in sick if is_unschedulable(pod)]:
        deployed = [pod for workload in present if "replicas" in workload["spec"] for pod in _pods_of(workload, pods)]
        everything = deployed and all(map(is_unschedulable, deployed))
        lead = "all deployments have all pods unscheduled" if everything else "one or more pods is not scheduled"
        return Ailment(f"{lead} {condition(unscheduled[0], 'PodScheduled').get('message', '')}", stuck=True)
    for pod in sick:
        for container in dig(pod, "status", "containerStatuses", default=[]):
            waiting = dig(container, "state", "waiting", default={})
            if waiting.get("reason") == "ImagePullBackOff":
                reason = f'ImagePullBackOff: Back-off pulling image "{container["image"]}"'
                return Ailment(f"one or more pods have waiting containers {reason}", stuck=True)
            if waiting.get("reason") == "CrashLoopBackOff":
                return Ailment("one or more pods have waiting containers CrashLoopBackOff: Error", stuck=True)
    running = [pod for pod in sick if dig(pod, "status", "phase") == "Running"]
    return Ailment(TOO_FEW, stuck=not all(map(is_ready, running)))


def _is_rolled_out(workload: Json) -> bool:
    status = workload.get("status", {})
    if status.get("observedGeneration", 0) < workload["metadata"]["generation"]:
        return False
    counts: tuple[str, ...]
    if "replicas" in workload["spec"]:
        wanted, counts = workload["spec"]["replicas"], ("replicas", "updatedReplicas", "availableReplicas")
    else:
        wanted, counts = status["desiredNumberScheduled"], ("updatedNumberScheduled", "numberAvailable")
    return all(status.get(count, 0) == wanted for count in counts)


def _pods_of(workload: Json, pods: Sequence[Json]) -> list[Json]:
    selector = dig(workload, "spec", "selector", "matchLabels", default={}).items()
    return [
        pod
        for pod in pods
        if pod["metadata"]["namespace"] == workload["metadata"]["namespace"]
        and not is_deleted(pod)
        and selector <= labels_of(pod).items()
    ]
