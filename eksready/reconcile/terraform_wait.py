"""Whether Terraform is waiting on an add-on, inferred from what EKS shows of it from one look to the next."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from enum import StrEnum

from eksready.frozen import frozen
from eksready.model.addons import AddonStatus
from eksready.model.timeouts import Deadlines


class Stage(StrEnum):
    """How far Terraform has got with an add-on, from the most to the least pressing."""

    BUSY = "busy"
    """Terraform is creating, updating or deleting it."""
    ABSENT = "absent"
    FAILED = "failed"
    IDLE = "idle"
    """It exists, and Terraform has not touched it."""
    DONE = "done"


@frozen
class TerraformWait:
    """One add-on in one apply."""

    stage: Stage = Stage.IDLE
    began: datetime | None = None
    creating: bool = False
    """Terraform is creating it, and not updating it."""
    created_at: datetime | None = None
    looked: bool = False

    def after(
        self, state: AddonStatus | None, now: datetime, applying_since: datetime, limits: Deadlines
    ) -> "TerraformWait":
        """As it stands once EKS has shown ``state``."""
        if state is None or state.phase == "DELETING":
            return TerraformWait(Stage.BUSY if state else Stage.ABSENT, looked=True)
        wait = replace(self, created_at=state.created_at, looked=True)
        is_new = self.looked or state.phase == "CREATING" or state.created_at >= applying_since
        if state.created_at != self.created_at and is_new:
            wait = replace(wait, stage=Stage.BUSY, began=now, creating=True)
        if state.phase == "UPDATING" and wait.stage in (Stage.IDLE, Stage.DONE):
            wait = replace(wait, stage=Stage.BUSY, began=now, creating=False)
        if wait.stage is not Stage.BUSY or wait.began is None:
            return wait
        # Terraform's update ends with the update, whatever the health; its create ends only in ACTIVE.
        if state.phase == "ACTIVE" or (not wait.creating and state.phase == "DEGRADED"):
            return replace(wait, stage=Stage.DONE)
        if state.phase.endswith("_FAILED") or now - wait.began > (limits.create if wait.creating else limits.update):
            return replace(wait, stage=Stage.FAILED)
        return wait


def most_pressing(stages: Iterable[Stage]) -> Stage:
    return min(stages, key=list(Stage).index)
