"""Carries out removals, and records each in the audit log."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

from eksready.clients.aws import AwsError, asking
from eksready.clients.kubernetes import KubernetesError
from eksready.clock import format_duration
from eksready.commands.teardown.removal import Found, Kept, Left, Removal
from eksready.commands.teardown.target import Target
from eksready.errors import EksreadyError, UnreachableError
from eksready.reconcile.context import poll_interval
from eksready.repairs.action import Action
from eksready.repairs.audit import AuditLog
from eksready.repairs.repairer import MAX_ATTEMPTS

# AWS goes on listing a resource for a while after its deletion.
_PAUSE = timedelta(seconds=5)
_MINUTE = timedelta(minutes=1)
# An API server that restarts is back sooner than this.
_LONGEST_OUTAGE = timedelta(minutes=1)
_STILL_IN_USE = ("DependencyViolation", "InUse")


class Remover:
    def __init__(self, target: Target, say: Callable[[str], None]) -> None:
        self._target, self._say, self._clock, self._audit = target, say, target.connection.clock, AuditLog()
        self._made: Counter[str] = Counter()
        self._last_tried: dict[str, datetime] = {}
        self._errors: dict[str, str] = {}
        self._abandoned: dict[str, str] = {}

    def clear(self, find: Callable[[], Iterable[Found]], patience: timedelta) -> list[Left]:
        """Removes what ``find`` finds until it finds no more. Returns what is left, and why."""
        started = answered = self._clock.now()
        # An earlier step may have removed whatever made a thing come back.
        self._made.clear()
        self._abandoned.clear()
        while True:
            try:
                found = list(find())
            except UnreachableError as error:
                is_down = isinstance(error, KubernetesError) and self._clock.now() - answered > _LONGEST_OUTAGE
                if is_down or not error.transient or self._clock.now() - started > patience:
                    raise
                self._say(f"{error}; trying again")
            else:
                pending = [x for x in found if isinstance(x, Removal) and x.action.target not in self._abandoned]
                if not pending or self._clock.now() - started > patience:
                    return [self._left(each, patience) for each in found]
                answered = self._clock.now()
                self.attempt(pending)
                self._count_down(pending, self._clock.now() - started, patience)
            self._clock.sleep(poll_interval(started, self._clock.now()))

    def attempt(self, found: Iterable[Found]) -> None:
        """One try at whatever is ready, with no waiting."""
        for each in found:
            if not isinstance(each, Removal) or (target := each.action.target) in self._abandoned:
                continue
            now = self._clock.now()
            if each.waits_for:
                self._say(f"waiting  {target}: {each.waits_for}")
            elif now - self._last_tried.get(target, now - _PAUSE) < _PAUSE:
                continue
            elif self._made[target] >= MAX_ATTEMPTS:
                self._abandoned[target] = "something makes it again. Stop that first, such as Argo CD or Flux"
            else:
                self._last_tried[target] = now
                if not self._remove(each.action):
                    return

    def _count_down(self, pending: Sequence[Removal], waited: timedelta, patience: timedelta) -> None:
        """The console says each line once, so these come once a minute."""
        left = format_duration(patience - waited // _MINUTE * _MINUTE)
        faults = dict.fromkeys(each.stalled_by for each in pending if each.stalled_by)
        for fault in faults:
            self._say(f"waiting  {fault}; giving up in {left}")
        if not faults and _MINUTE <= waited < patience:
            more = f" and {len(pending) - 1} more" if len(pending) > 1 else ""
            self._say(f"waiting  {pending[0].action.target}{more}; giving up in {left}")

    def _remove(self, action: Action) -> bool:
        """False if Kubernetes gave no answer, so that each further deletion would cost a timeout too."""
        # Written first, so that no deletion goes unrecorded even if we are killed.
        self._record(action, "started")
        try:
            with asking():
                action.perform(self._target.connection)
        except UnreachableError as error:
            code = error.code if isinstance(error, AwsError) else ""
            if "NotFound" in code:
                self._record(action, "overtaken")
                return True
            self._record(action, "failed", str(error))
            self._say(f"not deleted  {action.target}: {error}")
            passing = error.transient or any(each in code for each in _STILL_IN_USE)
            (self._errors if passing else self._abandoned)[action.target] = str(error)
            return not (isinstance(error, KubernetesError) and error.status == 0)
        self._made[action.target] += 1
        try:
            self._record(action, "done")
        finally:
            self._say(f"deleted  {action.target}")
        return True

    def _record(self, action: Action, outcome: str, error: str = "") -> None:
        try:
            self._audit.record(self._clock.now(), self._target.arn, action, outcome, error)
        except OSError as failure:
            raise EksreadyError(f"Stopped, since the audit log cannot be written: {failure}") from failure

    def _left(self, found: Found, patience: timedelta) -> Left:
        if not isinstance(found, Removal):
            return found
        target = found.action.target
        why = found.stalled_by or found.waits_for or self._errors.get(target) or "it is still there"
        return Kept(target, self._abandoned.get(target) or f"after {format_duration(patience)}, {why}")
