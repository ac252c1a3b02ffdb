"""Whether pods would fit a node that does not exist yet. The real scheduler has the last word."""

import re
from collections.abc import Sequence

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.node_shapes import Shape
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.objects import is_daemon, is_unschedulable, labels_of

_UNITS = {"m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def pending_pods(context: Context) -> list[Json]:
    """The pods that a new node could help."""
    return [
        pod
        for pod in context.pods.all()
        if is_unschedulable(pod) and pod["spec"]["schedulerName"] == "default-scheduler" and not is_daemon(pod)
    ]


def fits(pod: Json, shape: Shape, neighbours: Sequence[Json] = ()) -> bool:
    """Whether a pod, or a pod template, could run on a node beside others."""
    spec = pod["spec"]
    for taint in shape.taints:
        if taint["effect"] != "PreferNoSchedule" and not any(_tolerates(t, taint) for t in spec.get("tolerations", [])):
            return False
    if not spec.get("nodeSelector", {}).items() <= shape.labels.items():
        return False
    terms = dig(spec, "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms")
    if terms and not any(_satisfies(term, shape.labels) for term in terms):
        return False
    if len(neighbours) >= int(shape.allocatable["pods"]) or any(_avoids(spec, other) for other in neighbours):
        return False
    containers = [container for each in (pod, *neighbours) for container in each["spec"]["containers"]]
    requests = [dig(container, "resources", "requests", default={}) for container in containers]
    return all(
        sum(quantity(each.get(name, "0")) for each in requests) <= quantity(shape.allocatable.get(name, "0"))
        for name in {name for each in requests for name in each}
    )


def _avoids(spec: Json, other: Json) -> bool:
    labels = labels_of(other)
    return any(
        dig(term, "labelSelector", "matchLabels", default={}).items() <= labels.items()
        and all(matches(each, labels) for each in dig(term, "labelSelector", "matchExpressions", default=[]))
        for term in dig(spec, "affinity", "podAntiAffinity", _REQUIRED, default=[])
    )


def _tolerates(toleration: Json, taint: Json) -> bool:
    if any(toleration.get(part) and toleration[part] != taint[part] for part in ("key", "effect")):
        return False
    return toleration.get("operator") == "Exists" or bool(toleration.get("value", "") == taint.get("value", ""))


def _satisfies(term: Json, labels: dict[str, str]) -> bool:
    # A term on fields names an existing node, as a DaemonSet's pods do.
    expressions = term.get("matchExpressions", [])
    return bool(expressions) and not term.get("matchFields") and all(matches(each, labels) for each in expressions)


def matches(expression: Json, labels: dict[str, str]) -> bool:
    """Whether labels meet one requirement."""
    value, values, operator = labels.get(expression["key"]), expression.get("values", []), str(expression["operator"])
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if value is None or not value.isdecimal():
        return False
    difference = int(value) - int(values[0])
    return {"Gt": difference > 0, "Gte": difference >= 0, "Lt": difference < 0, "Lte": difference <= 0}[operator]


def quantity(text: str) -> float:
    """A Kubernetes quantity as a number."""
    match = re.fullmatch(r"([\d.]+(?:e\d+)?)([a-zA-Z]*)", text)
    return float(match[1]) * _UNITS.get(match[2], float("inf")) if match else float("inf")
