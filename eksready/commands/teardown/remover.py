"""Carries out removals, and records each in the audit log."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial

from eksready.clients.aws import AwsError
from eksready.clients.kubernetes import KubernetesError
from eksready.clock import format_duration
from eksready.commands.teardown.removal import Found, Kept, Left, Removal
from eksready.commands.teardown.target import Target
from eksready.errors import EksreadyError, UnreachableError
from eksready.model.events import Deleted
from eksready.reconcile.attempts import MAX_ATTEMPTS, PAUSE
from eksready.reconcile.polling import poll, see_through
from eksready.repairs.action import Action, Outcome
from eksready.repairs.audit import AuditLog
from eksready.repairs.executor import Executor
from eksready.reports.console import Console

_MINUTE = timedelta(minutes=1)
_STILL_IN_USE = ("DependencyViolation", "InUse")


class Remover:
    """Deletes what a teardown's step finds, within the limits that repairs have too."""

    def __init__(self, target: Target, console: Console) -> None:
        self._console, self._say, self._clock = console, console.say, target.connection.clock
        self._executor = Executor(target.connection, AuditLog(), partial(see_through, self._clock), target.arn)
        self._place = target.arn.rpartition(":")[2].replace("/", " ")
        self._made: Counter[str] = Counter()
        self._last_tried: dict[str, datetime] = {}
        self._errors: dict[str, str] = {}
        self._abandoned: dict[str, str] = {}

    def clear(self, find: Callable[[], Iterable[Found]], patience: timedelta) -> list[Left]:
        """Removes what ``find`` finds until it finds no more. Returns what is left, and why."""
        # An earlier step may have removed whatever made a thing come back.
        self._made.clear()
        self._abandoned.clear()
        found: list[Found] = []
        for found, waited in poll(lambda: list(find()), self._clock, self._console):
            pending = [x for x in found if isinstance(x, Removal) and x.action.target not in self._abandoned]
            if not pending or waited > patience:
                break
            self.attempt(pending)
            self._count_down(pending, waited, patience)
        return [self._left(each, patience) for each in found]

    def attempt(self, found: Iterable[Found]) -> None:
        """One try at whatever is ready, with no waiting."""
        for each in found:
            if not isinstance(each, Removal) or (target := each.action.target) in self._abandoned:
                continue
            now = self._clock.now()
            if each.waits_for:
                self._say(f"waiting  {target}: {each.waits_for}")
            elif now - self._last_tried.get(target, now - PAUSE) < PAUSE:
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
        result = self._executor.execute(action)
        error = result.error
        if result.outcome is Outcome.DONE:
            self._made[action.target] += 1
            self._console(Deleted(self._place, action.target))
        if isinstance(error, OSError) or result.unrecorded:
            why = error if isinstance(error, OSError) else f"the audit log cannot be written ({result.unrecorded})"
            raise EksreadyError(f"Stopped, since {why}")
        if isinstance(error, UnreachableError):
            self._say(f"not deleted  {action.target}: {error}")
            in_use = isinstance(error, AwsError) and any(each in error.code for each in _STILL_IN_USE)
            (self._errors if error.transient or in_use else self._abandoned)[action.target] = str(error)
        return not (isinstance(error, KubernetesError) and error.status == 0)

    def _left(self, found: Found, patience: timedelta) -> Left:
        if not isinstance(found, Removal):
            return found
        target = found.action.target
        why = found.stalled_by or found.waits_for or self._errors.get(target) or "it is still there"
        return Kept(target, self._abandoned.get(target) or f"after {format_duration(patience)}, {why}")
