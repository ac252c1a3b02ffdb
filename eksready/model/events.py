"""What a run has to tell while it works. Commands and the reconcile step emit these, and reports show them."""

from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum

from eksready.frozen import frozen
from eksready.model.findings import Finding, NotChecked


@frozen
class Notice:
    """A sentence for the user that is no finding."""

    text: str


@frozen
class Found:
    """A finding, when it is seen. A loop emits it on each look, and it is shown once."""

    finding: Finding
    being_repaired: bool = False
    """A repair is at work on it, so its fix is not yet the user's concern."""


@frozen
class AddonProgress:
    """How one add-on stands during a wait."""

    cluster: str
    addon: str
    status: str
    """EKS's status, or words for an add-on that it does not have."""
    waited: timedelta
    pods: tuple[int, int] | None = None
    """How many are ready and how many are wanted. None if they were not read."""
    cause: str = ""


@frozen
class WaitEnded:
    """The run no longer waits for this add-on."""

    cluster: str
    addon: str
    healthy: bool | None = None
    """None where the run does not judge that, as before the add-on is created."""


class Attempt(StrEnum):
    """What became of a proposed action, in the words that a run prints."""

    NOT_ALLOWED = "not allowed"
    DRY_RUN = "would repair"
    MADE = "changed"
    FAILED = "not changed"
    CUT_SHORT = "cut short"
    """It had begun when the run was stopped, so it may have been made in part or whole."""


@frozen
class Attempted:
    """An action of a repair was made, or was not."""

    outcome: Attempt
    cluster: str
    repair: str
    target: str
    detail: str
    """What the action does, or why it failed."""
    heals: str = ""
    """The add-on whose health will show whether the action held. Empty for one that is its own proof."""
    count: int = 1
    """How many times it has now been made on this target."""


@frozen
class Deleted:
    """A teardown has deleted something."""

    place: str
    """The cluster or the VPC that it was in."""
    target: str


@frozen
class Remaining:
    """What is left for the user to do about some subjects. It replaces what was said of them before."""

    subjects: frozenset[str]
    findings: tuple[Finding, ...]


Event = Notice | Found | NotChecked | AddonProgress | WaitEnded | Attempted | Deleted | Remaining
Emit = Callable[[Event], None]
