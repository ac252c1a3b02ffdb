"""Output for a loop that sees the same thing again and again."""

from collections.abc import Callable, Iterable

from eksready.model.findings import Finding, NotChecked
from eksready.reports import text


class Console:
    """Says each thing once."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._said: set[str] = set()

    def say(self, line: str) -> None:
        self._once(text.printable(line))

    def show(self, findings: Iterable[Finding], not_checked: Iterable[NotChecked] = ()) -> None:
        for finding in findings:
            self._once(text.render_finding(finding))
        for entry in not_checked:
            self._once(text.render_not_checked(entry))

    def _once(self, block: str) -> None:
        if block not in self._said:
            self._said.add(block)
            self._write(block)
