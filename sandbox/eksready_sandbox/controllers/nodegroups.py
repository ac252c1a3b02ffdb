"""Takes each managed node group through its statuses."""

import contextlib
import time

from botocore.exceptions import ClientError

from eksready_sandbox.aws.fleet import Group, Machine
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.node_shapes import kubernetes_taint
from eksready_sandbox.eks.state import Nodegroup
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.objects import is_ready, taints_of


def reconcile(context: Context) -> None:
    backing = {group.name: group for group in context.groups}
    for name, nodegroup in list(context.cluster.nodegroups.items()):
        group = backing.get(nodegroup.group_name)
        if nodegroup.status == "DELETING":
            _delete(context, name, nodegroup, group)
        elif group is None:
            message = f"AutoScalingGroup {nodegroup.group_name} was not found"
            nodegroup.report("DEGRADED", _issue("AutoScalingGroupNotFound", message, [nodegroup.group_name]))
        else:
            nodegroup.document["scalingConfig"]["desiredSize"] = group.desired
            if nodegroup.status == "CREATING":
                _create(context, nodegroup, group)
            elif nodegroup.status == "UPDATING":
                _update(context, nodegroup, group)
            elif nodegroup.status != "CREATE_FAILED":
                issues = [_launch_issue(group)] if group.failure else []
                nodegroup.report("DEGRADED" if issues else "ACTIVE", *issues)


def _create(context: Context, nodegroup: Nodegroup, group: Group) -> None:
    issue = _shortfall(context, group)
    if issue is None:
        nodegroup.report("ACTIVE")
    elif group.failure or nodegroup.elapsed >= context.settings.join_deadline:
        nodegroup.report("CREATE_FAILED", issue)


def _update(context: Context, nodegroup: Nodegroup, group: Group) -> None:
    assert nodegroup.update
    if nodegroup.node_changes:
        _change_nodes(context, group, nodegroup.node_changes)
        nodegroup.node_changes = None
    outdated = [machine for machine in group.machines if machine.id in nodegroup.outdated]
    issue = _shortfall(context, group, ignoring=nodegroup.outdated)
    # A change of configuration does not wait for nodes. A change of version replaces them one by one.
    if nodegroup.update.document["type"] == "VersionUpdate" and (issue or outdated):
        if issue is None:
            context.world.account.client(
                "autoscaling", context.cluster.region
            ).terminate_instance_in_auto_scaling_group(InstanceId=outdated[0].id, ShouldDecrementDesiredCapacity=False)
            nodegroup.since = time.monotonic()
            return
        if nodegroup.elapsed < context.settings.join_deadline:
            return
        nodegroup.update.finish({"errorCode": "NodeCreationFailure", "errorMessage": issue["message"]})
    else:
        nodegroup.update.finish()
    nodegroup.update, nodegroup.outdated = None, set()
    nodegroup.report("ACTIVE")


def _change_nodes(context: Context, group: Group, changes: Json) -> None:
    labels = dict.fromkeys(changes.get("removeLabels", [])) | changes.get("addOrUpdateLabels", {})
    added = [kubernetes_taint(taint) for taint in changes.get("addOrUpdateTaints", [])]
    dropped = {(t["key"], t["effect"]) for t in [*added, *map(kubernetes_taint, changes.get("removeTaints", []))]}
    for machine in group.machines:
        if node := context.nodes.get(machine.dns_name):
            kept = [taint for taint in taints_of(node) if (taint["key"], taint["effect"]) not in dropped]
            context.edit_node(node, taints=kept + added, labels=labels)


def _delete(context: Context, name: str, nodegroup: Nodegroup, group: Group | None) -> None:
    account, region = context.world.account, context.cluster.region
    if group:
        account.client("autoscaling", region).delete_auto_scaling_group(
            AutoScalingGroupName=group.name, ForceDelete=True
        )
        for machine in group.machines:
            if machine.dns_name in context.hosts:
                context.remove_node(machine.dns_name)
    with contextlib.suppress(ClientError):
        account.client("ec2", region).delete_launch_template(LaunchTemplateId=nodegroup.template_id)
    del context.cluster.nodegroups[name]
    context.cluster.drop_unused_entries()


def _shortfall(context: Context, group: Group, ignoring: frozenset[str] | set[str] = frozenset()) -> Json | None:
    """The health issue to report if a group does not have all its nodes Ready."""
    if group.failure:
        return _launch_issue(group)
    machines = [machine for machine in group.machines if machine.id not in ignoring]
    if absent := [machine.id for machine in machines if context.nodes.get(machine.dns_name) is None]:
        return _issue("NodeCreationFailure", "Instances failed to join the kubernetes cluster", absent)
    if unhealthy := [machine.id for machine in machines if not _is_usable(context, machine)]:
        return _issue("NodeCreationFailure", "Unhealthy nodes in the kubernetes cluster", unhealthy)
    return None


def _is_usable(context: Context, machine: Machine) -> bool:
    # The not-ready taint outlasts the condition by a moment, which real time scales would hide.
    node = context.nodes.get(machine.dns_name)
    return (
        node is not None and is_ready(node) and all(t["key"] != "node.kubernetes.io/not-ready" for t in taints_of(node))
    )


def _launch_issue(group: Group) -> Json:
    return _issue("AsgInstanceLaunchFailures", group.failure or "", [group.name])


def _issue(code: str, message: str, resources: list[str]) -> Json:
    return {"code": code, "message": message, "resourceIds": resources}
