"""Output for a loop that sees the same thing again and again."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from eksready.model.findings import Finding, NotChecked
from eksready.model.secrets import Secrets
from eksready.model.wording import printable
from eksready.reports import text


class Console:
    """Prints each line or finding once, without the ``secrets`` that it has been told of."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._said: set[str] = set()
        self.secrets = Secrets()

    def say(self, line: str) -> None:
        self._once(printable(self.secrets.text(line)))

    def show(self, findings: Iterable[Finding], not_checked: Iterable[NotChecked] = ()) -> None:
        for finding in findings:
            self._once(text.render_finding(self.secrets.finding(finding)))
        for entry in not_checked:
            self._once(text.render_not_checked(replace(entry, reason=self.secrets.text(entry.reason))))

    def _once(self, block: str) -> None:
        if block not in self._said:
            self._said.add(block)
            self._write(block)
