"""A stand-in for Cluster Autoscaler. It adds one node at a time, and never removes one."""

import re
import time

from eksready_sandbox.aws.fleet import Group
from eksready_sandbox.controllers.cloud import cloud_labels
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.node_shapes import Shape, shape_of
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.objects import is_ready, is_unschedulable

# Time for a new node to join and for the scheduler to try again, before Pending pods count as a call for another.
_SETTLING = 8
_UNITS = {"m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def reconcile(context: Context) -> None:
    if not context.settings.autoscaler:
        return
    pending = [
        pod["spec"]
        for pod in context.pods.all()
        if is_unschedulable(pod) and pod["spec"]["schedulerName"] == "default-scheduler"
    ]
    for group in sorted(context.groups, key=lambda group: not _is_growing(context, group)) if pending else []:
        shape = shape_of(context, group.name, group.launch)
        if shape is None or group.failure:
            continue
        labels = shape.labels | cloud_labels(context.cluster.region, group.zones[0], group.launch.instance_type)
        others = [pod for pod in pending if not _fits(pod, shape, labels)]
        if len(others) == len(pending):
            continue
        if _is_growing(context, group):
            pending = others
        elif group.desired < group.maximum:
            context.world.account.client("autoscaling", context.cluster.region).set_desired_capacity(
                AutoScalingGroupName=group.name, DesiredCapacity=group.desired + 1
            )
            pending = others


def _is_growing(context: Context, group: Group) -> bool:
    young = time.monotonic() - context.settings.join_delay - _SETTLING
    return any(m.launched > young or not is_ready(context.nodes.get(m.dns_name)) for m in group.machines)


def _fits(pod: Json, shape: Shape, labels: dict[str, str]) -> bool:
    for taint in shape.taints:
        if taint["effect"] != "PreferNoSchedule" and not any(_tolerates(t, taint) for t in pod.get("tolerations", [])):
            return False
    if not pod.get("nodeSelector", {}).items() <= labels.items():
        return False
    terms = dig(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
    if terms and not any(_satisfies(term, labels) for term in terms):
        return False
    requests = [dig(container, "resources", "requests", default={}) for container in pod["containers"]]
    return all(
        sum(_quantity(each.get(name, "0")) for each in requests) <= _quantity(shape.allocatable.get(name, "0"))
        for name in {name for each in requests for name in each}
    )


def _tolerates(toleration: Json, taint: Json) -> bool:
    if any(toleration.get(part) and toleration[part] != taint[part] for part in ("key", "effect")):
        return False
    return toleration.get("operator") == "Exists" or bool(toleration.get("value", "") == taint.get("value", ""))


def _satisfies(term: Json, labels: dict[str, str]) -> bool:
    # A term on fields names an existing node, as a DaemonSet's pods do.
    expressions = term.get("matchExpressions", [])
    return bool(expressions) and not term.get("matchFields") and all(_matches(each, labels) for each in expressions)


def _matches(expression: Json, labels: dict[str, str]) -> bool:
    value, values, operator = labels.get(expression["key"]), expression.get("values", []), str(expression["operator"])
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if value is None or not value.isdecimal():
        return False
    return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])


def _quantity(text: str) -> float:
    match = re.fullmatch(r"([\d.]+(?:e\d+)?)([a-zA-Z]*)", text)
    return float(match[1]) * _UNITS.get(match[2], float("inf")) if match else float("inf")
