"""Takes each managed node group through its statuses."""

import contextlib

from botocore.exceptions import ClientError

from eksready_sandbox.aws.fleet import Group
from eksready_sandbox.controllers import rollout
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.drain import Drainer
from eksready_sandbox.controllers.group_health import health_issue, launch_issue, shortfall
from eksready_sandbox.controllers.node_shapes import kubernetes_taint
from eksready_sandbox.eks.state import Nodegroup
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.objects import taints_of


def reconcile(context: Context, drainer: Drainer) -> None:
    backing = {group.name: group for group in context.groups}
    for name, nodegroup in list(context.cluster.nodegroups.items()):
        group = backing.get(nodegroup.group_name)
        if nodegroup.status == "DELETING":
            nodes = [context.node_of(machine) for machine in group.machines] if group else []
            for node in filter(None, nodes):
                drainer.cordon(node)
            drained = [drainer.drain(context.nodes.get(node["metadata"]["name"])) for node in filter(None, nodes)]
            if all(drained) or nodegroup.elapsed >= context.settings.drain_limit:
                _delete(context, name, nodegroup, group)
        elif nodegroup.fault:
            nodegroup.report("CREATE_FAILED", nodegroup.fault)
        elif group is None:
            message = f"AutoScalingGroup {nodegroup.group_name} was not found"
            nodegroup.report("DEGRADED", health_issue("AutoScalingGroupNotFound", message, [nodegroup.group_name]))
        elif nodegroup.rollout:
            rollout.advance(context, drainer, nodegroup, group)
        else:
            nodegroup.document["scalingConfig"]["desiredSize"] = group.desired
            if nodegroup.status == "CREATING":
                _create(context, nodegroup, group)
            elif nodegroup.status == "UPDATING":
                _update(context, nodegroup, group)
            elif nodegroup.status != "CREATE_FAILED":
                issues = [launch_issue(group)] if group.failure else []
                nodegroup.report("DEGRADED" if issues else "ACTIVE", *issues)


def _create(context: Context, nodegroup: Nodegroup, group: Group) -> None:
    issue = shortfall(context, group)
    if issue is None:
        nodegroup.report("ACTIVE")
    elif group.failure or nodegroup.elapsed >= context.settings.join_deadline:
        nodegroup.report("CREATE_FAILED", issue)


def _update(context: Context, nodegroup: Nodegroup, group: Group) -> None:
    assert nodegroup.update
    if nodegroup.node_changes:
        _change_nodes(context, group, nodegroup.node_changes)
        nodegroup.node_changes = None
    # A change of configuration does not wait for nodes.
    nodegroup.update.finish()
    nodegroup.update = None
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
    if nodegroup.template_id:
        with contextlib.suppress(ClientError):
            account.client("ec2", region).delete_launch_template(LaunchTemplateId=nodegroup.template_id)
    del context.cluster.nodegroups[name]
    context.cluster.drop_unused_entries()
