"""The step for nodes that were never initialized: replace a few at a time, for as long as new nodes do better."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from eksready.analysis import groups, stuck_nodes
from eksready.clock import format_duration
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.wording import some
from eksready.reconcile import advice
from eksready.reconcile.draft import Draft
from eksready.reconcile.state import Ending, NodeRound, Observation
from eksready.repairs import registry
from eksready.repairs.action import Action
from eksready.repairs.repair import StuckNode

AT_A_TIME = 3

Tenants = Maybe[Mapping[str, tuple[str, ...]]]

# Karpenter launches a node only for Pending pods, so a round may have no newcomer to wait for.
_LAUNCH = timedelta(seconds=15)
_MOST_FRUITLESS = 20
_SHORTEST_ROUND = timedelta(minutes=2)


def candidates(cluster: Cluster) -> tuple[Node, ...]:
    """Stuck past the grace period, for a reason that would not catch a new node too."""
    found = stuck_nodes.uninitialized(cluster)
    return found.stuck if found.cause is stuck_nodes.Cause.ISOLATED else ()


def decide(draft: Draft, observation: Observation) -> Ending | None:
    assert observation.cluster is not None
    if go_on(draft, observation.cluster, observation.tenants):
        return None
    obstacles = draft.memory.nodes.obstacles
    left = (advice.nodes_left(draft.cluster_name, obstacles),) if obstacles else ()
    return Ending(observation.cluster, left[0].message if left else "", advice=left)


def go_on(draft: Draft, cluster: Cluster, tenants: Tenants) -> bool:
    """Takes the next round's actions if it is time for them. Returns whether nodes are being replaced."""
    _begin_round(draft)
    current = draft.memory.nodes.round
    if current and not draft.memory.nodes.stopped and _is_waiting(draft, cluster, current):
        draft.reasons.append("waiting for the last round's new nodes")
        return True
    if draft.memory.nodes.stopped:
        return False
    _remember(draft, round=None)
    nodes = frozenset(node.uid for node in known_or(cluster.seen.nodes, ()))
    eligible = (draft.memory.nodes.original or nodes) - draft.memory.nodes.passed_over
    actions = _actions(draft, cluster, [node for node in candidates(cluster) if node.uid in eligible], tenants)
    batch = [(uid, action) for uid, action in actions.items() if draft.may(action)][:AT_A_TIME]
    if not batch:
        draft.take(actions.values())  # It tells what it would do, or may not do.
        _remember(draft, passed_over=draft.memory.nodes.passed_over | actions.keys())
        return False
    # Nodes that someone else is already replacing make a round of their own.
    if leaving := _leaving(cluster):
        _remember(draft, round=NodeRound(draft.now, leaving, nodes))
    else:
        draft.take(action for _, action in batch)
        asked = {action.target: uid for uid, action in batch}
        _remember(draft, asked=asked, round=NodeRound(draft.now, frozenset(), nodes))
    return True


def _begin_round(draft: Draft) -> None:
    """The last step's requests make a round, of those nodes for which they were granted."""
    memory = draft.memory.nodes
    if not memory.asked or memory.round is None:
        return
    replaced = frozenset(memory.asked[x.target] for x in draft.memory.attempts.made if x.target in memory.asked)
    if replaced:
        original, passed_over = memory.original or memory.round.before, memory.passed_over | replaced
        began = replace(memory.round, replaced=replaced)
        _remember(draft, asked={}, round=began, original=original, passed_over=passed_over, fruitless=0)
        return
    _remember(draft, asked={}, round=None, fruitless=memory.fruitless + 1)
    if memory.fruitless + 1 >= _MOST_FRUITLESS:
        _stop(draft, "the requests to replace stuck nodes keep failing")


def _actions(draft: Draft, cluster: Cluster, stuck: list[Node], tenants: Tenants) -> dict[str, Action]:
    """By the uid of its node."""
    if isinstance(tenants, Unknown):
        if stuck:
            _stop(draft, f"what the stuck nodes run could not be read: {tenants.reason}")
        return {}
    actions: dict[str, Action] = {}
    for node in stuck:
        for proposal in registry.proposals(StuckNode(cluster, node, tenants.get(node.name, ()))):
            if isinstance(proposal, Action):
                actions.setdefault(node.uid, proposal)
            else:
                _remember(draft, passed_over=draft.memory.nodes.passed_over | {node.uid})
                _note(draft, f"node {node.name} is left alone: {proposal.reason}")
    return actions


def _is_waiting(draft: Draft, cluster: Cluster, current: NodeRound) -> bool:
    waited, grace = draft.now - current.began, stuck_nodes.grace(cluster)
    if not isinstance(cluster.seen.nodes, Unknown):
        newcomers = [node for node in cluster.seen.nodes if node.uid not in current.before]
        tainted = [node for node in newcomers if stuck_nodes.has_taint(node)]
        gone = not any(node.uid in current.replaced for node in cluster.seen.nodes)
        if gone and all(node.age > grace for node in tainted):
            arrived = len(newcomers) >= len(current.replaced)
            if arrived or (waited > _LAUNCH and not _more_are_coming(cluster)):
                if newcomers and len(tainted) == len(newcomers):
                    _stop(draft, f"no more nodes are replaced, since {some(x.name for x in tainted)} stuck in turn")
                return False
    if waited > max(2 * grace, _SHORTEST_ROUND):
        _stop(draft, f"no more nodes are replaced, since the last were not replaced within {format_duration(waited)}")
        return False
    return True


def _remember(draft: Draft, **changes: Any) -> None:
    draft.memory = replace(draft.memory, nodes=replace(draft.memory.nodes, **changes))


def _stop(draft: Draft, why: str) -> None:
    _remember(draft, stopped=True)
    _note(draft, why)


def _note(draft: Draft, obstacle: str) -> None:
    _remember(draft, obstacles=(*draft.memory.nodes.obstacles, obstacle))
    draft.say(obstacle)


def _leaving(cluster: Cluster) -> frozenset[str]:
    return frozenset(
        node.uid for node in known_or(cluster.seen.nodes, ()) if node.deleting and stuck_nodes.has_taint(node)
    )


def _more_are_coming(cluster: Cluster) -> bool:
    claims = known_or(cluster.seen.start_ups.claims, ()) if cluster.seen.start_ups else ()
    short = (len(groups.nodes_of(cluster, each)) < known_or(each.spec.desired_size, 0) for each in cluster.node_groups)
    return any(not claim.node and not claim.deleting for claim in claims) or any(short)
