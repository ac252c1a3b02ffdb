"""When EKS supports each version of Kubernetes."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple


class Release(NamedTuple):
    """One minor version on EKS. Each period is over at the start of the day that it ends."""

    released: date
    standard_ends: date
    extended_ends: date
    inferred: bool = False
    """AWS had not published the ends, which are worked out from the usual lengths."""


class Calendar(NamedTuple):
    """The releases, and the day on which they are judged. No rule reads a clock."""

    today: date
    releases: Mapping[str, Release]
    as_of: str = ""
    """The date of the shipped facts, which miss what came later. Empty if EKS has just been asked."""
