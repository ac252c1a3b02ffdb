"""What a run has found, changed and shown so far, kept for its closing summary.

It holds only text that has been cleared of secrets, so the guard's watcher can hand it to the post step in a file.
"""

from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    """What came of a change, in the summary's words."""

    UNCONFIRMED = "not confirmed"
    HELD = "repaired"
    """Its add-on was seen healthy, with no other repair in between."""
    NOT_ENOUGH = "did not hold"
    DONE = "done"
    """For a change that is its own proof, such as a deletion."""


@dataclass
class ChangeMade:
    """One line of the summary. The same change, made again, adds to ``count``."""

    cluster: str
    addon: str
    repair: str
    target: str
    detail: str
    verdict: Verdict
    count: int = 1


def _what(change: ChangeMade) -> tuple[str, ...]:
    return change.cluster, change.repair, change.target, change.detail


@dataclass
class History:
    said: set[str] = field(default_factory=set)
    """The lines and findings that have been shown."""
    fixes: set[str] = field(default_factory=set)
    """The fixes and the pieces of code that have been shown."""
    wrong: dict[str, str] = field(default_factory=dict)
    """The message of each error that was a first cause, by its subject."""
    changes: list[ChangeMade] = field(default_factory=list)

    def add(self, change: ChangeMade) -> None:
        """A repair that is followed by another, before its add-on was healthy, has not held."""
        for earlier in [x for x in self.changes if _what(x) == _what(change)]:
            self.changes.remove(earlier)
            change.count += earlier.count
        for each in self._to(change.cluster, change.addon) if change.verdict is Verdict.UNCONFIRMED else ():
            if each.verdict is Verdict.UNCONFIRMED and each.repair != change.repair:
                each.verdict = Verdict.NOT_ENOUGH
        self.changes.append(change)

    def judge(self, cluster: str, addon: str, *, healthy: bool) -> None:
        """At the end of a wait for the add-on. If it is sick, then nothing that was done to it has held."""
        for each in self._to(cluster, addon):
            if not healthy:
                each.verdict = Verdict.NOT_ENOUGH
            elif each.verdict is Verdict.UNCONFIRMED:
                each.verdict = Verdict.HELD

    def relapse(self, cluster: str, addon: str) -> None:
        """The add-on is sick again after it was seen healthy."""
        for each in self._to(cluster, addon):
            if each.verdict is Verdict.HELD:
                each.verdict = Verdict.NOT_ENOUGH

    def _to(self, cluster: str, addon: str) -> list[ChangeMade]:
        return [x for x in self.changes if (x.cluster, x.addon) == (cluster, addon) and x.verdict is not Verdict.DONE]
