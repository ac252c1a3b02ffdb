"""Small questions about Kubernetes objects."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from eksready_sandbox.json_types import Json, dig


class Verdict(NamedTuple):
    """What a condition says. Its reason is its type, unless one is given."""

    status: str
    reason: str = ""
    message: str = ""


def conditions_from(item: Json, verdicts: Mapping[str, Verdict]) -> list[Json]:
    """An object's new conditions. One whose status has not changed keeps its time."""
    conditions = []
    for kind, (status, reason, message) in verdicts.items():
        old = condition(item, kind)
        since = old.get("lastTransitionTime") if old.get("status") == status else None
        new = {"type": kind, "status": status, "reason": reason or kind, "message": message}
        conditions.append(new | {"lastTransitionTime": since or timestamp()})
    return conditions


def condition(item: Json, kind: str) -> Json:
    """One of an object's conditions, or an empty one."""
    return next((c for c in dig(item, "status", "conditions", default=[]) if c["type"] == kind), {})


def is_ready(item: Json | None) -> bool:
    """Whether a node or pod is Ready."""
    return item is not None and condition(item, "Ready").get("status") == "True"


def is_unschedulable(pod: Json) -> bool:
    """Whether a scheduler has tried a pod and found no place for it."""
    return condition(pod, "PodScheduled").get("status") == "False" and not is_deleted(pod)


def is_deleted(item: Json) -> bool:
    """Whether an object is on its way out."""
    return "deletionTimestamp" in item["metadata"]


def is_daemon(pod: Json) -> bool:
    """Whether a pod belongs to a DaemonSet."""
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


def is_job(pod: Json) -> bool:
    """Whether a pod is meant to end: a Job's, or a Helm hook that is a bare pod."""
    is_hook = "helm.sh/hook" in pod["metadata"].get("annotations", {}) and pod["spec"]["restartPolicy"] != "Always"
    return is_hook or any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences", []))


def labels_of(item: Json) -> dict[str, str]:
    """An object's labels."""
    return dict(item["metadata"].get("labels") or {})


def variables_of(container: Json) -> dict[str, str]:
    """A container's environment. A value that comes from elsewhere is empty."""
    return {each["name"]: each.get("value", "") for each in container.get("env", [])}


def taints_of(node: Json) -> list[Json]:
    """A node's taints."""
    return list(dig(node, "spec", "taints", default=[]))


def pod_path(pod: Json) -> str:
    """The URL path of a pod. Items of a list carry no kind, so it cannot be derived."""
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def node_path(node: Json) -> str:
    """The URL path of a node."""
    return f"/api/v1/nodes/{node['metadata']['name']}"


def timestamp() -> str:
    """Now, as Kubernetes writes it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
