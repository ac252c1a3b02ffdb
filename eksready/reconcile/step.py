"""The one step that decides what to do next about a cluster. It is pure, so its timing is tested in milliseconds."""

from dataclasses import replace
from datetime import datetime

from eksready.model.events import Event
from eksready.reconcile import after_terraform, before_terraform, beside_groups, beside_terraform, node_rounds
from eksready.reconcile.draft import Draft
from eksready.reconcile.policy import Goal, Policy
from eksready.reconcile.state import Decision, Memory, Observation
from eksready.repairs.action import Outcome, Result

_TOWARDS = {
    Goal.READY_TO_CREATE: before_terraform.decide,
    Goal.TERRAFORM_DONE: beside_terraform.decide,
    Goal.GROUPS_CREATED: beside_groups.decide,
    Goal.HEALTHY: after_terraform.decide,
    Goal.NODES_STARTED: node_rounds.decide,
}


def step(observation: Observation, memory: Memory, policy: Policy, now: datetime) -> Decision:
    """Returns the actions to perform, the events to show, and when to look again or how the run has ended."""
    updates = {name: x for name, x in memory.attempts.updates.items() if name not in observation.ended_updates}
    draft = Draft(
        observation.cluster_name, replace(memory, attempts=replace(memory.attempts, updates=updates)), policy, now
    )
    return draft.decision(_TOWARDS[policy.goal](draft, observation))


def record(result: Result, memory: Memory, cluster_name: str, now: datetime) -> tuple[Memory, list[Event]]:
    """Takes in what came of one of a decision's actions. It is pure too."""
    memory = replace(memory, attempts=memory.attempts.after(result, now))
    if result.outcome is Outcome.DONE and (name := result.action.addon):
        # A repair starts EKS's judging of the add-on afresh.
        repaired = replace(memory.of(name), last_repaired=now, stalled_since=None)
        memory = replace(memory, addons={**memory.addons, name: repaired})
    return memory, list(memory.attempts.events(result, cluster_name))
