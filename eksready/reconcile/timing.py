"""The durations that every loop shares, and the one way in which a condition is timed."""

from datetime import datetime, timedelta

CONFIRMATION = timedelta(seconds=8)
"""How long an error must last before it ends a run. AWS and Kubernetes both show states that pass."""

HEAD_START = timedelta(seconds=2)
"""Most add-ons and releases are up before it would be worth reading the whole cluster."""

USUAL_LAG = timedelta(minutes=1)
"""How long an add-on's status may trail its healthy pods before something else is tried."""

AWS_OUTAGE = timedelta(minutes=2)
"""How long AWS may go without an answer before a run gives up."""

KUBERNETES_OUTAGE = timedelta(minutes=1)
"""The same for Kubernetes, where a run cannot do without it. An API server that restarts is back sooner."""


def poll_interval(waited: timedelta) -> timedelta:
    """One second at first, and up to five on a long wait."""
    return min(max(waited / 30, timedelta(seconds=1)), timedelta(seconds=5))


def since(began: datetime | None, holds: object, now: datetime) -> datetime | None:
    """When a condition began to hold without a break, given when it had as of the last look. None if it does not."""
    return (began or now) if holds else None


def lasted(began: datetime | None, now: datetime) -> timedelta:
    return now - (began or now)
