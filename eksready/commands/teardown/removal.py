"""What a teardown finds: things to remove, things that it leaves, and things that it could not look at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from eksready.clients.aws import AwsError, asking
from eksready.clients.connection import Connection
from eksready.repairs.action import Action, OvertakenError

REPAIR = "teardown"


@dataclass(frozen=True)
class Removal:
    action: Action
    waits_for: str = ""
    """Why it is not to be asked for just now: it is on its way out, or something else has to go first."""
    stalled_by: str = ""
    """What is wrong with the controller that has to finish the removal."""


@dataclass(frozen=True)
class Kept:
    target: str
    reason: str
    blocks: bool = True
    """It is the cluster's, and will keep the network from being deleted."""


@dataclass(frozen=True)
class Foreign:
    """Something that will keep the network from being deleted, and that is not known to be the cluster's."""

    target: str
    reason: str


@dataclass(frozen=True)
class Unchecked:
    """A read that was refused or failed, so that things may be in the way unseen."""

    target: str
    reason: str


Left = Kept | Foreign | Unchecked
Found = Removal | Left


def removal(
    target: str, why: str, before: Any, remove: Callable[[], object], waits_for: str = "", addon: str = ""
) -> Removal:
    def perform(_: Connection) -> None:
        try:
            with asking():
                remove()
        except AwsError as error:
            if "NotFound" in error.code:
                raise OvertakenError from error
            raise

    return Removal(Action(REPAIR, addon, target, why, before, None, perform), waits_for)


def label_of(found: Found) -> str:
    return found.action.target if isinstance(found, Removal) else found.target


def describe(found: Found) -> str:
    if isinstance(found, Removal):
        return f"delete  {found.action.target}: {found.action.summary}"
    return f"{'not checked  ' if isinstance(found, Unchecked) else 'keep    '}{found.target}: {found.reason}"
