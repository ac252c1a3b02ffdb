"""A place in the user's code."""

from eksready.frozen import frozen


@frozen
class Location:
    path: str
    """Relative to the working folder."""
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
