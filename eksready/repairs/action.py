"""One change to a cluster, described before it is made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from eksready.clients.connection import Connection


class OvertakenError(Exception):
    """The object changed after we read it, so the action no longer applies."""


@dataclass(frozen=True)
class Action:
    repair: str
    addon: str
    target: str
    """What is changed. Attempts are counted for each repair and target."""
    summary: str
    before: Any
    after: Any
    perform: Callable[[Connection], str | None]
    """Returns the id of the EKS update that it started, if it started one."""
