"""A place in the user's code."""

from typing import NamedTuple


class Location(NamedTuple):
    path: str
    """Relative to the working folder."""
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
