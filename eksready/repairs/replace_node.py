"""Replaces nodes that were never initialized, a few at a time, for as long as their replacements do better."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from eksready.analysis import groups, stuck_nodes
from eksready.analysis.stuck_nodes import Cause
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.clock import format_duration
from eksready.model.cluster import Cluster
from eksready.model.compute import Node, NodeGroup
from eksready.model.policy import REPLACE_NODE
from eksready.model.start_up import NodeClaim
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import some
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.repairer import Repairer
from eksready.sources.live import start_ups
from eksready.sources.live.nodes import node_from
from eksready.sources.live.tenants import read_tenants

AT_A_TIME = 3

# Karpenter launches a node only for Pending pods, so a round may have no newcomer to wait for.
_LAUNCH = timedelta(seconds=15)
_MOST_FRUITLESS = 20
_SHORTEST_ROUND = timedelta(minutes=2)


def candidates(cluster: Cluster) -> tuple[Node, ...]:
    """Stuck past the grace period, for a reason that would not catch a new node too."""
    found = stuck_nodes.uninitialized(cluster)
    return found.stuck if found.cause is Cause.ISOLATED else ()


def propose(cluster: Cluster, node: Node, tenants: Sequence[str]) -> Action | str:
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
    summary = f"terminate instance {node.instance_id}, so that node group {group.name} launches another"
    return _action(node, summary, node.instance_id, partial(_terminate, node))


def _holds_instance(group: NodeGroup, node: Node) -> bool:
    return group.status is not None and node.instance_id in known_or(group.status.instance_ids, frozenset())


def _action(node: Node, summary: str, deleted: str, perform: Callable[[Connection], None]) -> Action:
    return Action(REPLACE_NODE, "", f"node {node.name}", summary, [deleted], [], perform)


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


@dataclass(frozen=True)
class _Round:
    began: datetime
    replaced: frozenset[str]
    before: frozenset[str]
    """The uids of all the nodes that there were."""


@dataclass
class Replacer:
    """Call ``step`` with each new reading of the cluster, for as long as it returns True."""

    connection: Connection
    repairer: Repairer
    say: Callable[[str], None]
    obstacles: list[str] = field(default_factory=list)
    """Why it has left stuck nodes as they are."""
    _original: frozenset[str] | None = None
    """The nodes at the first round. Only these are replaced, never their replacements, so that it has to end."""
    _passed_over: set[str] = field(default_factory=set)
    _round: _Round | None = None
    _stopped: bool = False
    _fruitless: int = 0

    def step(self, cluster: Cluster) -> bool:
        if self._stopped or (self._round and self._is_waiting(cluster, self._round)):
            return not self._stopped
        self._round = None
        nodes = frozenset(node.uid for node in known_or(cluster.seen.nodes, ()))
        eligible = (self._original or nodes) - self._passed_over
        stuck = [node for node in candidates(cluster) if node.uid in eligible]
        actions = self._actions(cluster, stuck) if stuck and not self._stopped else {}
        if not any(map(self.repairer.may, actions.values())):
            self.repairer.run(actions.values())  # It says what it would do, or may not do.
            self._passed_over.update(actions)
            return False
        # Nodes that someone else is already replacing make a round of their own.
        if leaving := _leaving(cluster):
            self._round = _Round(self.connection.clock.now(), leaving, nodes)
            return True
        batch = [(uid, action) for uid, action in actions.items() if self.repairer.may(action)][:AT_A_TIME]
        if replaced := frozenset(uid for uid, action in batch if self.repairer.run([action])):
            self._original = self._original or nodes
            self._passed_over |= replaced
            self._round = _Round(self.connection.clock.now(), replaced, nodes)
        self._fruitless = 0 if replaced else self._fruitless + 1
        if self._fruitless >= _MOST_FRUITLESS:
            self._stop("the requests to replace them keep failing")
        return not self._stopped

    def _actions(self, cluster: Cluster, stuck: list[Node]) -> dict[str, Action]:
        try:
            tenants = read_tenants(self.connection, {node.name for node in stuck})
        except KubernetesError as error:
            self._stop(f"what the stuck nodes run could not be read: {error}")
            return {}
        actions = {}
        for node in stuck:
            proposal = propose(cluster, node, tenants.get(node.name, ()))
            if isinstance(proposal, Action):
                actions[node.uid] = proposal
            else:
                self._passed_over.add(node.uid)
                self._note(f"node {node.name} is left alone: {proposal}")
        return actions

    def _is_waiting(self, cluster: Cluster, current: _Round) -> bool:
        waited, grace = self.connection.clock.now() - current.began, stuck_nodes.grace(cluster)
        if not isinstance(cluster.seen.nodes, Unknown):
            newcomers = [node for node in cluster.seen.nodes if node.uid not in current.before]
            tainted = [node for node in newcomers if stuck_nodes.has_taint(node)]
            gone = not any(node.uid in current.replaced for node in cluster.seen.nodes)
            if gone and all(node.age > grace for node in tainted):
                arrived = len(newcomers) >= len(current.replaced)
                if arrived or (waited > _LAUNCH and not _more_are_coming(cluster)):
                    if newcomers and len(tainted) == len(newcomers):
                        self._stop(f"no more are replaced, since {some(x.name for x in tainted)} stuck in turn")
                    return False
        if waited > max(2 * grace, _SHORTEST_ROUND):
            self._stop(f"no more are replaced, since the last were not replaced within {format_duration(waited)}")
            return False
        return True

    def _stop(self, why: str) -> None:
        self._stopped = True
        self._note(why)

    def _note(self, obstacle: str) -> None:
        self.obstacles.append(obstacle)
        self.say(f"{REPLACE_NODE}: {obstacle}")


def _leaving(cluster: Cluster) -> frozenset[str]:
    return frozenset(
        node.uid for node in known_or(cluster.seen.nodes, ()) if node.deleting and stuck_nodes.has_taint(node)
    )


def _more_are_coming(cluster: Cluster) -> bool:
    claims = known_or(cluster.seen.start_ups.claims, ()) if cluster.seen.start_ups else ()
    short = (len(groups.nodes_of(cluster, each)) < known_or(each.spec.desired_size, 0) for each in cluster.node_groups)
    return any(not claim.node and not claim.deleting for claim in claims) or any(short)
