"""A stand-in for Cluster Autoscaler. It adds one node at a time, and never removes one."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from eksready_sandbox.aws.fleet import Group
from eksready_sandbox.controllers.cloud import cloud_labels
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.fitting import fits, pending_pods
from eksready_sandbox.controllers.node_shapes import shape_of
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.objects import condition, is_ready

# Time for the scheduler to use a node that has become Ready, before Pending pods count as a call for another.
_SETTLING = timedelta(seconds=15)


def reconcile(context: Context) -> None:
    if not context.settings.autoscaler:
        return
    pending = pending_pods(context)
    for group in sorted(context.groups, key=lambda group: not _is_growing(context, group)) if pending else []:
        shape = shape_of(context, group.name, group.launch)
        if shape is None or group.failure:
            continue
        labels = shape.labels | cloud_labels(context.cluster.region, group.zones[0], group.launch.instance_type)
        others = [pod for pod in pending if not fits(pod, replace(shape, labels=labels))]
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
    return not all(_has_settled(context.node_of(machine)) for machine in group.machines)


def _has_settled(node: Json | None) -> bool:
    if node is None or not is_ready(node):
        return False
    return datetime.now(UTC) - datetime.fromisoformat(condition(node, "Ready")["lastTransitionTime"]) > _SETTLING
