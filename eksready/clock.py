"""Time, passed in so that waiting can be tested."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from typing import Protocol

_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(ms|h|m|s)")
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


class Clock(Protocol):
    def now(self) -> datetime: ...

    def sleep(self, duration: timedelta) -> None: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, duration: timedelta) -> None:
        time.sleep(max(0.0, duration.total_seconds()))


def today() -> date:
    """In UTC, as EKS's calendar is."""
    return datetime.now(UTC).date()


def format_duration(duration: timedelta) -> str:
    """Whole seconds in the form that Terraform reads and prints, such as ``1h5m`` or ``40s``."""
    minutes, seconds = divmod(max(0, round(duration.total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "m"), (seconds, "s"))
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0s"


def parse_duration(text: str) -> timedelta | None:
    """As Terraform reads a timeout, such as ``1h5m`` or ``0.5h``. None for anything else."""
    if not 0 < len(text) <= 40 or _PART.sub("", text):
        return None
    return timedelta(seconds=sum(float(amount) * _SECONDS[unit] for amount, unit in _PART.findall(text)))
