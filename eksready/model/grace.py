"""Reads how long a node may take to start, as ``--grace`` and ``EKSREADY_GRACE`` give it."""

import contextlib
from datetime import timedelta

from eksready.model.start_up import DEFAULT_GRACE, LONGEST_GRACE


def parse_grace(text: str) -> timedelta:
    """Blank text gives the default. Raises ValueError, with the value and what to write."""
    if not text.strip():
        return DEFAULT_GRACE
    most = int(LONGEST_GRACE.total_seconds())
    with contextlib.suppress(ValueError):
        if 1 <= int(text) <= most:
            return timedelta(seconds=int(text))
    raise ValueError(f"{text!r} is not a number of seconds from 1 to {most}.")
