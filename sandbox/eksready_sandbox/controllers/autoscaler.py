"""A stand-in for Cluster Autoscaler. It adds one node at a time, and never removes one."""

import time
from dataclasses import replace

from eksready_sandbox.aws.fleet import Group
from eksready_sandbox.controllers.cloud import cloud_labels
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.fitting import fits, pending_pods
from eksready_sandbox.controllers.node_shapes import shape_of
from eksready_sandbox.kube.objects import is_ready

# Time for a new node to join and for the scheduler to try again, before Pending pods count as a call for another.
_SETTLING = 8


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
    young = time.monotonic() - context.settings.join_delay - _SETTLING
    return any(m.launched > young or not is_ready(context.nodes.get(m.dns_name)) for m in group.machines)
