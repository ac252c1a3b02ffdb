"""A node group's version update. For each old node: add a new one, drain the old one, and terminate it."""

import time

from eksready_sandbox.aws.fleet import Group
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.drain import Drainer
from eksready_sandbox.controllers.group_health import shortfall
from eksready_sandbox.eks.state import Nodegroup
from eksready_sandbox.json_types import Json

_EVICTION_FAILED = "Reached max retries while trying to evict pods from nodes in node group {}"


def advance(context: Context, drainer: Drainer, nodegroup: Nodegroup, group: Group) -> None:
    """Take the update one step further."""
    rollout, settings = nodegroup.rollout, context.settings
    assert rollout
    scaling = context.world.account.client("autoscaling", context.cluster.region)
    old = next((machine for machine in group.machines if machine.id in rollout.outdated), None)
    if old is None:
        _finish(context, nodegroup, group)
    elif not rollout.surged:
        size = group.desired + 1
        scaling.update_auto_scaling_group(
            AutoScalingGroupName=group.name, DesiredCapacity=size, MaxSize=max(size, group.maximum)
        )
        rollout.surged, nodegroup.since = True, time.monotonic()
    elif rollout.draining_since is None:
        issue = shortfall(context, group, ignoring=rollout.outdated)
        if issue is None:
            rollout.draining_since = time.monotonic()
        elif group.failure or nodegroup.elapsed >= settings.join_deadline:
            _fail(context, nodegroup, group, "NodeCreationFailure", issue["message"], issue["resourceIds"])
    else:
        node, waited = context.node_of(old), time.monotonic() - rollout.draining_since
        if drainer.drain(node) or (rollout.force and waited >= settings.drain_limit):
            scaling.terminate_instance_in_auto_scaling_group(InstanceId=old.id, ShouldDecrementDesiredCapacity=True)
            if node:
                context.remove_node(old.dns_name)
            rollout.surged, rollout.draining_since = False, None
        elif node and not rollout.force and waited >= settings.eviction_deadline:
            drainer.cordon(context.node_of(old) or node, cordoned=False)
            message = _EVICTION_FAILED.format(nodegroup.document["nodegroupName"])
            _fail(context, nodegroup, group, "PodEvictionFailure", message, [old.dns_name])


def _fail(context: Context, nodegroup: Nodegroup, group: Group, code: str, message: str, resources: list[str]) -> None:
    rollout = nodegroup.rollout
    assert rollout
    # Back to the old version, so that the next plan tries again. Nodes that were already replaced stay.
    nodegroup.document.update(rollout.old_fields)
    nodegroup.launch_data = rollout.old_launch_data
    context.world.account.client("ec2", context.cluster.region).create_launch_template_version(
        LaunchTemplateId=nodegroup.template_id, LaunchTemplateData=nodegroup.launch_data
    )
    _finish(context, nodegroup, group, {"errorCode": code, "errorMessage": message, "resourceIds": resources})


def _finish(context: Context, nodegroup: Nodegroup, group: Group, error: Json | None = None) -> None:
    assert nodegroup.update
    assert nodegroup.rollout
    scaling = context.world.account.client("autoscaling", context.cluster.region)
    if nodegroup.rollout.surged and len(group.machines) == group.desired:
        newest = max(group.machines, key=lambda machine: machine.launched)
        scaling.terminate_instance_in_auto_scaling_group(InstanceId=newest.id, ShouldDecrementDesiredCapacity=True)
    elif nodegroup.rollout.surged:
        scaling.set_desired_capacity(AutoScalingGroupName=group.name, DesiredCapacity=max(group.desired - 1, 0))
    scaling.update_auto_scaling_group(
        AutoScalingGroupName=group.name, MaxSize=nodegroup.document["scalingConfig"]["maxSize"]
    )
    nodegroup.update.finish(error)
    nodegroup.update = nodegroup.rollout = None
    nodegroup.report("ACTIVE")
