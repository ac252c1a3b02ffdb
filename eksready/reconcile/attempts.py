"""The count of what a run has tried, which limits and spaces the attempts at each repair."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from datetime import datetime, timedelta

from eksready.errors import UnreachableError
from eksready.frozen import frozen
from eksready.model.events import Attempt, Attempted, Event, Notice
from eksready.repairs import registry
from eksready.repairs.action import Action, Outcome, Result
from eksready.repairs.repair import ExistingAddon

MAX_ATTEMPTS = 3
PAUSE = timedelta(seconds=5)
"""Between two attempts at one target. AWS and Kubernetes go on showing what was there for a while."""


@frozen
class _Count:
    made: int = 0
    failed: int = 0
    last_tried: datetime | None = None


@frozen
class Attempts:
    counts: Mapping[tuple[str, str, str], _Count] = field(default_factory=dict)
    """By repair, target and phase."""
    made: tuple[Action, ...] = ()
    updates: Mapping[str, str] = field(default_factory=dict)
    """By add-on, the id of an EKS update that this run began and that has not ended. The status may not show it yet."""

    def has_left(self, action: Action) -> bool:
        count = self._count(action)
        return max(count.made, count.failed) < MAX_ATTEMPTS

    def is_due(self, action: Action, now: datetime) -> bool:
        last = self._count(action).last_tried
        return self.has_left(action) and (last is None or now - last >= PAUSE)

    def is_looping(self, action: Action) -> bool:
        """It has been made as often as it may be, and is needed yet again."""
        return self._count(action).made >= MAX_ATTEMPTS

    def made_to(self, addon: str) -> tuple[Action, ...]:
        return tuple(each for each in self.made if each.addon == addon)

    def after(self, result: Result, now: datetime) -> "Attempts":
        action, count = result.action, self._count(result.action)
        if result.outcome is Outcome.OVERTAKEN:
            return self
        if result.outcome is Outcome.DONE:
            updates = {**self.updates, **({action.addon: result.update_id} if result.update_id else {})}
            done = replace(self, made=(*self.made, action), updates=updates)
            return done._with(action, replace(count, made=count.made + 1, last_tried=now))
        if not isinstance(result.error, UnreachableError):  # Such as a full disk, which another try will not mend.
            return self._with(action, replace(count, failed=MAX_ATTEMPTS))
        # EKS may take only so many updates at once, so a refusal beside one of ours says nothing.
        counts = not (result.error.transient or self.updates)
        return self._with(action, replace(count, failed=count.failed + counts, last_tried=now))

    def events(self, result: Result, cluster: str) -> Iterator[Event]:
        """What to tell of a result that has been counted."""
        action = result.action
        if result.unrecorded:
            what = f"the outcome ({result.outcome}) of {action.repair} on {action.target}"
            yield Notice(f"the audit log lacks {what}: {result.unrecorded}")
        if result.outcome is Outcome.DONE:
            heals = action.addon if registry.of(action).subject is ExistingAddon else ""
            count = self._count(action).made
            yield Attempted(Attempt.MADE, cluster, action.repair, action.target, action.summary, heals, count)
        elif result.outcome is Outcome.FAILED:
            yield Attempted(Attempt.FAILED, cluster, action.repair, action.target, str(result.error))

    def _count(self, action: Action) -> _Count:
        return self.counts.get((action.repair, action.target, action.phase), _Count())

    def _with(self, action: Action, count: _Count) -> "Attempts":
        return replace(self, counts={**self.counts, (action.repair, action.target, action.phase): count})
