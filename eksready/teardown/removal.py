"""What a teardown finds: things to remove, and things that it leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from eksready.clients.connection import Connection
from eksready.repairs.action import Action

REPAIR = "teardown"


@dataclass(frozen=True)
class Removal:
    action: Action
    waits_for: str = ""
    """Why it is not to be asked for just now: it is on its way out, or something else has to go first."""


@dataclass(frozen=True)
class Kept:
    target: str
    reason: str
    blocks: bool = True
    """It will keep the network from being deleted."""


Found = Removal | Kept


def removal(
    target: str, why: str, before: Any, remove: Callable[[], object], waits_for: str = "", addon: str = ""
) -> Removal:
    def perform(_: Connection) -> None:
        remove()

    return Removal(Action(REPAIR, addon, target, why, before, None, perform), waits_for)


def describe(found: Found) -> str:
    if isinstance(found, Kept):
        return f"keep    {found.target}: {found.reason}"
    return f"delete  {found.action.target}: {found.action.summary}"
