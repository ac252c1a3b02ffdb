"""Replaces a node that was never initialized: it deletes its NodeClaim, or has its group launch another instance."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from eksready.analysis import joining, stuck_nodes
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import Node, NodeGroup
from eksready.model.start_up import NodeClaim
from eksready.model.unknown import known_or
from eksready.model.wording import some
from eksready.repairs.action import Action, Obstacle, OvertakenError
from eksready.repairs.repair import Repair, StuckNode
from eksready.sources.live import start_ups
from eksready.sources.live.nodes import node_from
from eksready.sources.live.tenants import read_tenants

NAME = "replace-node"


def propose(subject: StuckNode) -> Iterator[Action | Obstacle]:
    found = _replacement(subject.cluster, subject.node, subject.tenants)
    yield Obstacle(NAME, found) if isinstance(found, str) else found


def _replacement(cluster: Cluster, node: Node, tenants: Sequence[str]) -> Action | str:
    """The action, or why the node has to be left alone."""
    if tenants:
        return f"it runs {some(tenants)}"
    if node.protected:
        return "it is annotated not to be disrupted"
    if stuck_nodes.pool_of(node):
        claim = stuck_nodes.claims_by_node(cluster).get(node.name)
        if claim is None or claim.initialized or claim.deleting:
            return "no NodeClaim that is waiting for it was found"
        return _action(node, f"delete NodeClaim {claim.name}", claim.name, partial(_delete_claim, node, claim))
    group = next((each for each in cluster.node_groups if _holds_instance(each, node)), None)
    if group is None or group.status is None:
        return "it is in no Auto Scaling group, so nothing would replace it"
    if group.status.phase != "ACTIVE":
        return f"node group {group.name} is {group.status.phase}"
    prospect = joining.prospect(cluster, group)
    if proved := [each for each in (*prospect.stopping, *prospect.threatening) if not each.doubt]:
        return f"its replacement would not become Ready: {proved[0].cause}"
    summary = f"terminate instance {node.instance_id}, so that node group {group.name} launches another"
    return _action(node, summary, node.instance_id, partial(_terminate, node))


def _holds_instance(group: NodeGroup, node: Node) -> bool:
    return group.status is not None and node.instance_id in known_or(group.status.instance_ids, frozenset())


def _action(node: Node, summary: str, deleted: str, perform: Callable[[Connection], None]) -> Action:
    return Action(NAME, "", f"node {node.name}", summary, [deleted], [], perform)


def _confirm(node: Node, connection: Connection) -> None:
    """It may have been initialized, and taken pods, since we looked."""
    if read_tenants(connection, [node.name]):
        raise OvertakenError
    item = connection.kubernetes.get("Node", None, node.name)
    current = node_from(item, connection.clock.now()) if item else None
    if current is None or current.uid != node.uid or current.deleting or not stuck_nodes.has_taint(current):
        raise OvertakenError


def _delete_claim(node: Node, claim: NodeClaim, connection: Connection) -> None:
    item = connection.kubernetes.get("NodeClaim", None, claim.name)
    if item is None or start_ups.claim_from(item) != claim:
        raise OvertakenError
    _confirm(node, connection)
    connection.kubernetes.delete("NodeClaim", None, claim.name)


def _terminate(node: Node, connection: Connection) -> None:
    _confirm(node, connection)
    connection.aws.autoscaling.terminate_instance_in_auto_scaling_group(
        InstanceId=node.instance_id, ShouldDecrementDesiredCapacity=False
    )


REPAIR = Repair(
    NAME,
    StuckNode,
    propose,
    safe_while_terraform_waits=True,
    permissions=("autoscaling:TerminateInstanceInAutoScalingGroup", "delete nodeclaims"),
    addresses=("uninitialized-nodes", "karpenter-uninitialized"),
)
