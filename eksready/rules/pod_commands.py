"""Commands about a live cluster's pods and workloads."""

from collections.abc import Iterable
from typing import Any

from eksready.analysis import commands, health
from eksready.model import manifests
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.fixes import Fix, ShellCommand
from eksready.model.installations import Installation, Pod, Workload
from eksready.model.scheduling import Taint, Toleration
from eksready.rules import fixes


def why(cluster: Cluster, pod: Pod) -> ShellCommand:
    """Shows why a pod is not ready: the log of one that crashes, and otherwise its events."""
    if pod.waiting == "CrashLoopBackOff" and commands.gives_commands(cluster):
        return last_log(cluster, pod)
    return commands.kubectl(cluster, "describe", "pod", pod.name, namespace=pod.spec.namespace)


def last_log(cluster: Cluster, pod: Pod) -> ShellCommand:
    # Any of its containers may be the one that has crashed, and the others have no previous log.
    every = ("--all-containers", "--ignore-errors") if commands.gives_commands(cluster) else ()
    return commands.kubectl(cluster, "logs", "--previous", pod.name, *every, namespace=pod.spec.namespace)


def why_down(cluster: Cluster, workload: Workload) -> ShellCommand:
    """Of its worst pod, or of the workload itself if it has none."""
    worst = max((each for each in workload.pods if not each.ready), key=health.is_failing, default=None)
    return why(cluster, worst) if worst else describe(cluster, workload)


def describe(cluster: Cluster, workload: Workload) -> ShellCommand:
    return _about(cluster, workload, "describe")


def scale(cluster: Cluster, workload: Workload, replicas: int) -> ShellCommand:
    return _about(cluster, workload, "scale", f"--replicas={replicas}")


def on_node(cluster: Cluster, node: Node) -> ShellCommand:
    return commands.kubectl(
        cluster, "get", "pods", "--all-namespaces", "--field-selector", f"spec.nodeName={node.name}"
    )


def tolerate(cluster: Cluster, workload: Workload, taints: Iterable[Taint]) -> ShellCommand:
    """Adds to the tolerations that it has."""
    path = "/spec/template/spec/tolerations"
    added = manifests.toleration_manifests(map(Toleration.exactly, taints))
    steps: list[Any] = [{"op": "add", "path": f"{path}/-", "value": each} for each in added]
    whole = [{"op": "add", "path": path, "value": added}]
    return _patch(cluster, workload, "json", steps if workload.pod.tolerations else whole)


def unannotate(cluster: Cluster, workload: Workload, key: str) -> ShellCommand:
    return _patch(cluster, workload, "merge", {"spec": {"template": {"metadata": {"annotations": {key: None}}}}})


def heal_first(cluster: Cluster, needed: Installation) -> Fix:
    sick = health.unhealthy_workloads(needed.status)
    looks = [why_down(cluster, each) for each in sick[:1]]
    return fixes.with_command(
        cluster, f"get {needed.name} healthy first", *looks, more=". See why it is not" * len(looks)
    )


def unrefuse(cluster: Cluster, workload: Workload) -> Fix:
    """For a workload whose pods the API server will not create."""
    words = ("get", "events", "--field-selector", "reason=FailedCreate")
    look = ("describe", "resourcequotas") if "quota" in workload.refusal else words
    command = commands.kubectl(cluster, *look, namespace=workload.pod.namespace)
    return fixes.with_command(cluster, "remove what refuses them", command, more=". To see more")


def _patch(cluster: Cluster, workload: Workload, kind: str, patch: object) -> ShellCommand:
    return _about(cluster, workload, "patch", "--type", kind, "--patch", commands.as_json(patch))


def _about(cluster: Cluster, workload: Workload, verb: str, *more: str) -> ShellCommand:
    return commands.kubectl(
        cluster, verb, workload.kind.lower(), workload.name, *more, namespace=workload.pod.namespace
    )
