"""One change to a cluster, described before it is made, and what came of trying it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from eksready.clients.connection import Connection

Waiting = Generator[None, None, None]
"""A change that has to wait for AWS midway. It yields, and is resumed at the next poll, since no repair sleeps."""


class OvertakenError(Exception):
    """The object changed after it was read, so the action no longer applies."""


@dataclass(frozen=True)
class Action:
    repair: str
    addon: str
    target: str
    """What is changed. Attempts are counted for each repair and target."""
    summary: str
    before: Any
    after: Any
    perform: Callable[[Connection], str | Waiting | None]
    """Returns the id of the EKS update that it started, if it started one."""
    outside_code: bool = False
    """It puts the values in ``after`` into the add-on's configuration, and the user's code does not have them."""
    phase: str = ""
    """The add-on's status, for an action that EKS may refuse in one and accept in the next. Each has its attempts."""

    @property
    def beneficiary(self) -> str:
        """What it is made for: its add-on, or else its target."""
        return self.addon or self.target


@dataclass(frozen=True)
class Obstacle:
    """Why a repair leaves alone something that needs it."""

    repair: str
    reason: str


class Outcome(StrEnum):
    """As the audit log has it."""

    DONE = "done"
    FAILED = "failed"
    OVERTAKEN = "overtaken"


@dataclass(frozen=True)
class Result:
    action: Action
    outcome: Outcome
    error: Exception | None = None
    """An UnreachableError if AWS or Kubernetes refused or did not answer, or an OSError for a fault here."""
    update_id: str = ""
    unrecorded: str = ""
    """Why the audit log lacks the outcome of an action that was tried."""
