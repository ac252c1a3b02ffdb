"""Carries out actions within the policy and the limits, and records each."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from eksready.clients.aws import AwsError, asking
from eksready.clients.connection import Connection
from eksready.errors import EksreadyError, UnreachableError
from eksready.model.policy import RepairPolicy
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.audit import AuditLog

MAX_ATTEMPTS = 3
_PAUSE = timedelta(seconds=5)


class Repairer:
    def __init__(
        self,
        connection: Connection,
        policy: RepairPolicy,
        audit: AuditLog,
        say: Callable[[str], None],
        *,
        dry_run: bool = False,
    ) -> None:
        self._connection = connection
        self._policy = policy
        self._audit = audit
        self._say = say
        self._dry_run = dry_run
        self._made: Counter[tuple[str, str]] = Counter()
        self._failed: Counter[tuple[str, str]] = Counter()
        self._last_tried: dict[tuple[str, str], datetime] = {}
        self._updates: dict[str, str] = {}
        self.made: list[Action] = []
        self.before_each: Callable[[Action], None] = lambda action: None
        """May raise, to stop everything before an action is made."""

    def may(self, action: Action) -> bool:
        """Whether the action is allowed and has attempts left."""
        key = (action.repair, action.target)
        exhausted = max(self._made[key], self._failed[key]) >= MAX_ATTEMPTS
        return action.repair in self._policy.allowed and not self._dry_run and not exhausted

    def is_looping(self, action: Action) -> bool:
        """It has been made as often as it may be, and is needed yet again."""
        return self._made[action.repair, action.target] >= MAX_ATTEMPTS

    def run(self, actions: Iterable[Action]) -> list[Action]:
        """Returns the actions that were made, or in a dry run those that would be."""
        return [action for action in actions if self._run(action)]

    def _run(self, action: Action) -> bool:
        key, now = (action.repair, action.target), self._connection.clock.now()
        if action.repair not in self._policy.allowed:
            self._say(f"not allowed  {action.repair}  {action.target}: {action.summary}")
        elif self._dry_run:
            self._say(f"would repair  {action.repair}  {action.target}: {action.summary}")
            return True
        if not self.may(action) or now - self._last_tried.get(key, now - _PAUSE) < _PAUSE:
            return False
        self.before_each(action)
        try:
            # Written first, so that no change goes unrecorded even if we are killed.
            self._audit.record(now, self._connection.arn, action, "started")
        except OSError as error:
            self._failed[key] = MAX_ATTEMPTS
            self._say(f"not repaired  {action.repair}  {action.target}: the audit log cannot be written ({error})")
            return False
        try:
            with asking():
                update = action.perform(self._connection)
        except OvertakenError:
            self._record(action, "overtaken")
            return False
        except OSError as error:
            self._failed[key] = MAX_ATTEMPTS
            self._record(action, "failed", str(error))
            self._say(f"not repaired  {action.repair}  {action.target}: {error}")
            return False
        except UnreachableError as error:
            self._last_tried[key] = now
            # EKS may take only so many updates at once, so a refusal beside one of ours says nothing.
            self._failed[key] += not (error.transient or self._updates)
            self._record(action, "failed", str(error))
            self._say(f"not repaired  {action.repair}  {action.target}: {error}")
            return False
        except (EksreadyError, KeyboardInterrupt) as error:
            self._record(action, "failed", str(error) or "interrupted, perhaps after it was made")
            raise
        self._last_tried[key] = now
        self._made[key] += 1
        self.made.append(action)
        self._record(action, "done")
        again = f" (attempt {self._made[key]} of {MAX_ATTEMPTS})" if self._made[key] > 1 else ""
        self._say(f"repaired  {action.repair}  {action.target}: {action.summary}{again}")
        if update:
            self._updates[action.addon] = update
        return True

    def _record(self, action: Action, outcome: str, error: str = "") -> None:
        """The outcome of an action that has been tried, and so can no longer be held back."""
        try:
            self._audit.record(self._connection.clock.now(), self._connection.arn, action, outcome, error)
        except OSError as failure:
            self._say(f"the audit log lacks the outcome ({outcome}) of {action.repair} on {action.target}: {failure}")

    def updating(self) -> frozenset[str]:
        """The add-ons whose update, started by us, has not ended. Their status may not show it yet."""
        for addon, update_id in list(self._updates.items()):
            try:
                with asking():
                    eks = self._connection.aws.eks
                    update = eks.describe_update(name=self._connection.name, addonName=addon, updateId=update_id)
            except AwsError as error:
                if not error.transient:
                    del self._updates[addon]  # The add-on's own status will have to do.
                continue
            if update["update"]["status"] != "InProgress":
                del self._updates[addon]
        return frozenset(self._updates)
