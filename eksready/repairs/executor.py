"""Performs an action, with an entry in the audit log before it and one after. It decides nothing."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

from eksready.clients.aws import asking
from eksready.clients.connection import Connection
from eksready.errors import EksreadyError, UnreachableError
from eksready.repairs.action import Action, Outcome, OvertakenError, Result, Waiting
from eksready.repairs.audit import AuditLog


@dataclass(frozen=True)
class Executor:
    connection: Connection
    audit: AuditLog
    see_through: Callable[[Waiting], None]
    """Resumes an action that has to wait, until it is over."""
    arn: str = ""
    """What the log files the actions under. Default: the connection's cluster."""

    def execute(self, action: Action) -> Result:
        try:
            # Written first, so that no change goes unrecorded even if this process is killed.
            self._record(action, "started")
        except OSError as error:
            return Result(action, Outcome.FAILED, OSError(f"the audit log cannot be written ({error})"))
        try:
            result = Result(action, Outcome.DONE, update_id=self._perform(action))
        except OvertakenError:
            result = Result(action, Outcome.OVERTAKEN)
        except (OSError, UnreachableError) as error:
            result = Result(action, Outcome.FAILED, error)
        except (EksreadyError, KeyboardInterrupt) as error:
            self._recorded(Result(action, Outcome.FAILED), str(error) or "interrupted, perhaps after it was made")
            raise
        return self._recorded(result, str(result.error or ""))

    def _perform(self, action: Action) -> str:
        with asking():
            performed = action.perform(self.connection)
            if performed is None or isinstance(performed, str):
                return performed or ""
            with closing(performed):
                self.see_through(performed)
        return ""

    def _recorded(self, result: Result, error: str) -> Result:
        """An action that has been tried can no longer be held back, so a log that fails now stops nothing."""
        try:
            self._record(result.action, result.outcome, error)
        except OSError as failure:
            return replace(result, unrecorded=str(failure))
        return result

    def _record(self, action: Action, outcome: str, error: str = "") -> None:
        self.audit.record(self.connection.clock.now(), self.arn or self.connection.arn, action, outcome, error)
