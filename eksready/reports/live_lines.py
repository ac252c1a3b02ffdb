"""A line for each add-on at the foot of a terminal, redrawn as a wait goes on. Only a terminal loads this, and rich."""

from collections.abc import Iterable
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

_COLOURS = {"ACTIVE": "green", "DEGRADED": "red", "CREATE_FAILED": "red", "UPDATE_FAILED": "red"}


class LiveLines:
    def __init__(self, terminal: TextIO) -> None:
        self._console = Console(file=terminal, highlight=False)
        self._live: Live | None = None

    def draw(self, rows: Iterable[tuple[str, str, str]]) -> None:
        """Each row is an add-on's name, its status and the rest. What does not fit on the line is cut off."""
        rows = list(rows)
        if not rows:
            self.erase()
            return
        if self._live is None:
            self._live = Live(
                console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
            self._console.show_cursor()  # A run that is killed could not bring it back.
        width = max(len(name) for name, _, _ in rows)
        lines = (
            Text.assemble(
                f"{name:{width}}  ",
                (status, _COLOURS.get(status, "yellow")),
                f"  {rest}",
                no_wrap=True,
                overflow="ellipsis",
            )
            for name, status, rest in rows
        )
        self._live.update(Group(*lines), refresh=True)

    def erase(self) -> None:
        """Leaves the cursor where the first line was, so that other output can go there."""
        if self._live:
            self._live.stop()
        self._live = None
