"""Which add-ons Terraform is waiting on, inferred from what EKS shows."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from eksready.model.addons import AddonStatus
from eksready.model.guard_input import GuardedAddon


class Phase(StrEnum):
    """From the most to the least pressing."""

    BUSY = "busy"
    """Terraform is creating, updating or deleting it."""
    ABSENT = "absent"
    FAILED = "failed"
    IDLE = "idle"
    """It exists, and Terraform has not touched it."""
    DONE = "done"


@dataclass
class Flight:
    """Follows one add-on through one apply."""

    guarded: GuardedAddon
    apply_started: datetime
    phase: Phase = Phase.IDLE
    began: datetime | None = None
    creating: bool = False
    _created_at: datetime | None = None
    _seen: bool = False

    @property
    def timeout(self) -> timedelta:
        return self.guarded.deadlines.create if self.creating else self.guarded.deadlines.update

    def observe(self, state: AddonStatus | None, now: datetime) -> None:
        seen_before, self._seen = self._seen, True
        if state is None or state.phase == "DELETING":
            self.phase, self.began, self._created_at = Phase.BUSY if state else Phase.ABSENT, None, None
            return
        if state.created_at != self._created_at:
            self._created_at = state.created_at
            if seen_before or state.phase == "CREATING" or state.created_at >= self.apply_started:
                self.phase, self.began, self.creating = Phase.BUSY, now, True
        if state.phase == "UPDATING" and self.phase in (Phase.IDLE, Phase.DONE):
            self.phase, self.began, self.creating = Phase.BUSY, now, False
        if self.phase is not Phase.BUSY or self.began is None:
            return
        # Terraform's update ends with the update, whatever the health; its create ends only in ACTIVE.
        if state.phase == "ACTIVE" or (not self.creating and state.phase == "DEGRADED"):
            self.phase = Phase.DONE
        elif state.phase.endswith("_FAILED") or now - self.began > self.timeout:
            self.phase = Phase.FAILED


def most_pressing(flights: list[Flight]) -> Phase:
    return min((flight.phase for flight in flights), key=list(Phase).index)
