"""The driver: it looks at a cluster, lets the step decide, shows the events, performs the actions, and waits."""

import logging
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Protocol

from eksready.clock import Clock, format_duration
from eksready.model.addons import Addon
from eksready.model.events import Emit
from eksready.reconcile.draft import Draft
from eksready.reconcile.policy import Policy
from eksready.reconcile.polling import Wait, poll
from eksready.reconcile.state import Decision, Ending, Memory, Observation
from eksready.reconcile.step import record, step
from eksready.reconcile.timing import poll_interval
from eksready.repairs.action import Action, Outcome, Result

_LOG = logging.getLogger(__name__)


class World(Protocol):
    """All that the driver does to a cluster. A test gives it one that needs no AWS."""

    @property
    def name(self) -> str: ...

    def observe(self, memory: Memory, policy: Policy, now: datetime) -> Observation: ...

    def execute(self, action: Action) -> Result: ...

    def release(self, addon: Addon) -> None: ...


class Driver:
    def __init__(self, world: World, policy: Policy, emit: Emit, clock: Clock) -> None:
        self._world, self._emit, self._clock = world, emit, clock
        self.policy = policy
        self.memory = Memory(clock.now())
        self.looked_at = self.memory.started
        """When the latest look began."""
        self._look_again = poll_interval(timedelta())

    def run(self) -> Ending:
        """Goes on until the step ends the run."""
        # Only looking changes nothing, so there is no reason to sit out an outage.
        decisions = self.decisions(rides_out=None if self.policy.enforcing else timedelta())
        return next(each.ending for each in decisions if each.ending)

    def decisions(self, *, rides_out: timedelta | None, wait: Wait | None = None) -> Iterator[Decision]:
        """Each decision, once it has been carried out. For a caller that has work of its own between them."""
        looks = poll(
            self.look, self._clock, self._emit, rides_out=rides_out, interval=lambda: self._look_again, wait=wait
        )
        return (self.act_on(observation) for observation, _ in looks)

    def look(self) -> Observation:
        self.looked_at = self._clock.now()
        return self._world.observe(self.memory, self.policy, self.looked_at)

    def act_on(self, observation: Observation) -> Decision:
        decision = step(observation, self.memory, self.policy, self._clock.now())
        self._log(decision)
        self._carry_out(decision)
        return decision

    def attempt(self, actions: Iterable[Action]) -> list[Action]:
        """Makes, once and within the policy, actions that no loop has to see through. Returns those that were made."""
        draft = Draft(self._world.name, self.memory, self.policy, self._clock.now())
        draft.take(actions)
        return [each.action for each in self._carry_out(draft.decision()) if each.outcome is Outcome.DONE]

    def _carry_out(self, decision: Decision) -> list[Result]:
        self.memory, self._look_again, results = decision.memory, decision.look_again, []
        for event in decision.events:
            self._emit(event)
        # Each is told of before the next begins, since that one may be interrupted.
        for action in decision.actions:
            results.append(self._world.execute(action))
            self.memory, events = record(results[-1], self.memory, self._world.name, self._clock.now())
            for event in events:
                self._emit(event)
        for addon in decision.release:
            self._world.release(addon)
        return results

    def _log(self, decision: Decision) -> None:
        if decision.ending:
            then = "the run fails" if decision.ending.failure else "the goal is reached"
        else:
            then = f"look again in {format_duration(decision.look_again)}"
        parts = (*decision.reasons, *(f"make {x.repair} on {x.target}" for x in decision.actions), then)
        _LOG.debug("decision  %s, %s: %s", self._world.name, self.policy.goal.value, "; ".join(parts))
