"""A place in the user's code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    path: str
    """Relative to the working folder."""
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
