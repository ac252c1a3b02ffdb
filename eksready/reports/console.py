"""Shows a run's events: each thing once, without secrets, and with a summary at the end."""

from __future__ import annotations

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, TextIO

import click

from eksready.clock import format_duration
from eksready.model.events import AddonProgress, Attempt, Attempted, Deleted, Event, Found, Notice, Remaining, WaitEnded
from eksready.model.findings import Finding, Link, NotChecked, Severity
from eksready.model.secrets import Secrets
from eksready.model.wording import printable
from eksready.reports import fixes, text
from eksready.reports.history import ChangeMade, History, Verdict
from eksready.reports.wrapping import width_of, wrap, wrap_message

if TYPE_CHECKING:
    from eksready.reports.live_lines import LiveLines

# A wait that is over sooner needs no live line.
_LONG_WAIT = timedelta(seconds=2)
# In a log, a wait in which nothing changes gets a line this often.
_HEARTBEAT = timedelta(seconds=30)
_MOST_CHANGES = 20


class Console:
    """Call it with each event. ``write`` takes a block of text, without its last line break."""

    def __init__(self, write: Callable[[str], None], width: int = 0, terminal: TextIO | None = None) -> None:
        self._write, self.width, self._terminal = write, width, terminal
        self._live: LiveLines | None = None
        self._waits: dict[tuple[str, str], AddonProgress] = {}
        self._last_line: dict[tuple[str, str], AddonProgress] = {}
        self._left: dict[str, None] = {}
        self._remaining: list[Finding] = []
        self._clusters: set[str] = set()
        self._failed_rules: set[str] = set()
        self.secrets = Secrets()
        self.history = History()
        self.shows_fixes = True
        """False for a command whose report has them."""

    @classmethod
    def on(cls, stream: TextIO) -> Console:
        """At a terminal it wraps text and draws live lines. Those would garble the log of CI, or of ``--verbose``."""
        plain = os.environ.get("CI") or os.environ.get("TERM") == "dumb"
        redraws = stream.isatty() and not plain and not logging.getLogger("eksready").isEnabledFor(logging.DEBUG)
        return cls(lambda block: click.echo(block, stream), width_of(stream), stream if redraws else None)

    def beside(self) -> Console:
        """For another cluster of the same run, whose lines may read like this one's. Its changes join this summary."""
        other = Console(self._write, self.width)
        other.history.changes, other._left = self.history.changes, self._left
        return other

    def __call__(self, event: Event) -> None:
        match event:
            case Notice():
                self.say(event.text)
            case Found():
                self._found(self.secrets.finding(event.finding), with_fix=self.shows_fixes and not event.being_repaired)
            case NotChecked():
                self._failed_rules |= {event.rule} if event.rule_failed else set()
                self._once(text.render_not_checked(replace(event, reason=self.secrets.text(event.reason)), self.width))
            case AddonProgress():
                self._progress(replace(event, cause=self._clean(event.cause)))
            case WaitEnded():
                self._wait_ended(event)
            case Attempted():
                self._attempted(event)
            case Deleted():
                self.say(f"deleted  {event.target}")
                self.history.add(ChangeMade(event.place, "", "", self._clean(event.target), "", Verdict.DONE))
            case Remaining():
                # Several subjects can have one cause, and each look at it has other evidence.
                latest = {_identity(each): each for each in event.findings}
                kept = (x for x in self._remaining if x.subject not in event.subjects and _identity(x) not in latest)
                self._remaining = [*kept, *latest.values()]
                for each in event.findings:
                    self._note_wrong(self.secrets.finding(each))

    def say(self, line: str) -> None:
        self._once(wrap(self._clean(line), self.width))

    def leave(self, line: str) -> None:
        """Keeps for the summary something that the user has to do or know, and that is no finding."""
        self._left[line] = None

    def show(self, findings: Iterable[Finding], not_checked: Iterable[NotChecked] = ()) -> None:
        for finding in findings:
            self(Found(finding))
        for entry in not_checked:
            self(entry)

    def write(self, message: str) -> None:
        """Shows a message of several lines even if it has been shown before."""
        self._out(wrap_message([*map(self._clean, message.split("\n"))], self.width))

    def relay(self, line: str, write: Callable[[str], None] | None = None) -> None:
        """Shows a line of Terraform's, which withholds secrets from its own words but not from those it quotes."""
        # An output's value and a provisioner's code are there to be copied. These lines go to standard output.
        may_be_code = re.match(r"\s|[\w-]+ = |\S+ \((local|remote)-exec\): ", line)
        with self.paused():
            (write or self._write)(wrap(self._clean(line), 0 if may_be_code else width_of(sys.stdout)))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For output that goes to the same terminal another way."""
        if self._live:
            self._live.erase()
        yield
        self._redraw()

    def end_waits(self) -> None:
        """Takes the live lines away, as before a question or another program's turn at the terminal."""
        self._waits.clear()
        self._redraw()

    def summarize(self, more: Mapping[str, Sequence[str]] | None = None, *, finished: bool = True) -> None:
        """``more`` has further sections, by heading."""
        self.end_waits()
        findings = (self.secrets.finding(each) for each in self._remaining)
        to_do = [line for each in findings for line in self._to_do(each)]
        to_do += self._items(["The report has the fixes."] if to_do and not self.shows_fixes else [])
        to_do += self._items(self._left)
        to_do += self._items(f"The rule {each} failed, so there may be more." for each in sorted(self._failed_rules))
        if not finished and not any(each.severity is Severity.ERROR for each in self._remaining):
            to_do += self._items(["This run is not finished. Remove the cause of its error, and run it again."])
        sections = {
            "What was wrong": self._items(self.history.wrong.values()),
            "What eksready changed": self._items(_at_most([*map(_change, self.history.changes)])),
            **{heading: self._items(lines) for heading, lines in (more or {}).items()},
        }
        lines = [x for heading, items in sections.items() if items for x in (f"  {heading}", *items)]
        if self.history.wrong and not self.history.changes and not more:
            lines.append("  eksready changed nothing.")
        if lines or to_do:
            lines += ["  What is left for you", *to_do] if to_do else ["  Nothing is left for you to do."]
            self._out("\n".join(("", "Summary", *lines)))
        else:
            self._out("Summary: nothing was changed, and nothing is left for you to do.")

    @contextmanager
    def summarizing_a_failure(self) -> Iterator[None]:
        """If the block raises after it has changed something, the user is still told what."""
        try:
            yield
        except BaseException:
            self.end_waits()
            if self.history.changes:
                self.summarize(finished=False)
            raise

    @property
    def has_news(self) -> bool:
        """Whether a summary would have anything to say."""
        return bool(self.history.changes or self._remaining or self._left)

    def _items(self, lines: Iterable[str]) -> list[str]:
        return [wrap(f"    {self._clean(each)}", self.width) for each in lines]

    def _to_do(self, finding: Finding) -> list[str]:
        if finding.is_passing or (finding.effect and not self._needs_its_own_fix(finding)):
            return []
        fix = text.fix_lines(finding, "      ", self.width, self.history.fixes) if self.shows_fixes else []
        # A finding that was never shown has its evidence here.
        unseen = finding.evidence if self.shows_fixes and _identity(finding) not in self.history.said else ()
        what = finding.subject if finding.message in self.history.wrong.values() else finding.message
        return [*self._items([f"{what} ({finding.rule})", *(f"  {each}" for each in unseen)]), *fix]

    def _needs_its_own_fix(self, effect: Finding) -> bool:
        """A symptom goes with its cause, so it is listed only for a fix that the reader has not seen."""
        is_new = fixes.is_new(effect.fix, effect.subject, self.history.fixes)
        return self.shows_fixes and bool(effect.fix) and (is_new or effect.link is not Link.HEALTH)

    def _found(self, finding: Finding, *, with_fix: bool) -> None:
        self._note_wrong(finding)
        if _identity(finding) not in self.history.said:
            self.history.said.add(_identity(finding))
            shown = finding if with_fix else replace(finding, fix="")
            self._out(text.render_finding(shown, self.width, self.history.fixes))
        elif with_fix and fixes.is_new(finding.fix, finding.subject, self.history.fixes):
            lines = text.fix_lines(finding, "  ", self.width, self.history.fixes)
            self._out("\n".join((wrap(printable(f"{finding.subject} needs your help:"), self.width), *lines)))

    def _note_wrong(self, finding: Finding) -> None:
        # One cause for each subject is enough: what is found later follows from it, or from a repair.
        if finding.severity is Severity.ERROR and not finding.effect:
            self.history.wrong.setdefault(finding.subject, finding.message)

    def _attempted(self, event: Attempted) -> None:
        again = f" (attempt {event.count})" if event.count > 1 else ""
        self.say(f"{event.outcome}  {event.repair}  {event.target}{self._in(event.cluster)}: {event.detail}{again}")
        if event.outcome in (Attempt.MADE, Attempt.CUT_SHORT):
            verdict = Verdict.DONE if event.outcome is Attempt.MADE and not event.heals else Verdict.UNCONFIRMED
            target, detail = self._clean(event.target), self._clean(event.detail)
            self.history.add(ChangeMade(event.cluster, event.heals, event.repair, target, detail, verdict))

    def _progress(self, event: AddonProgress) -> None:
        key = (event.cluster, event.addon)
        # EKS can go on saying ACTIVE over pods that have gone.
        is_down = event.status == "ACTIVE" and event.pods is not None and event.pods[0] == 0 < event.pods[1]
        if is_down or event.status == "DEGRADED":
            self.history.relapse(*key)
        if self._terminal:
            self._waits[key] = event
            self._redraw()
            return
        last = self._last_line.get(key)
        # A look that did not read the pods is no sign that they have changed.
        changed = last is not None and (last.status, last.pods) != (event.status, event.pods or last.pods)
        if last is None or changed or abs(event.waited - last.waited) >= _HEARTBEAT:
            self._last_line[key] = event
            self.say(f"{event.addon}{self._in(event.cluster)} is {', '.join((event.status, *_figures(event)))}")

    def _wait_ended(self, event: WaitEnded) -> None:
        last = self._waits.pop((event.cluster, event.addon), None)
        if last and event.healthy is not None:
            self.say(f"{last.addon}{self._in(last.cluster)} is {', '.join((last.status, *_figures(last)))}")
        self._redraw()
        if event.healthy is not None:
            self.history.judge(event.cluster, event.addon, healthy=event.healthy)

    def _redraw(self) -> None:
        long = [each for each in self._waits.values() if each.waited >= _LONG_WAIT]
        if long and self._terminal and self._live is None:
            from eksready.reports.live_lines import LiveLines  # Deferred: rich is slow to import.

            self._live = LiveLines(self._terminal)
        if self._live:
            self._live.draw(
                (printable(x.addon + self._in(x.cluster)), printable(x.status), "  ".join((*_figures(x), x.cause)))
                for x in long
            )

    def _in(self, cluster: str) -> str:
        """Names the cluster once a run has more than one."""
        self._clusters.add(cluster)
        return f" in {cluster}" if len(self._clusters) > 1 else ""

    def _clean(self, line: str) -> str:
        return printable(self.secrets.text(line))

    def _once(self, block: str) -> None:
        if block not in self.history.said:
            self.history.said.add(block)
            self._out(block)

    def _out(self, block: str) -> None:
        with self.paused():
            self._write(block)


def _identity(finding: Finding) -> str:
    """Without the evidence, which changes with each pod that starts."""
    return f"{finding.severity} {finding.rule} {finding.subject} {finding.message}"


def _figures(progress: AddonProgress) -> list[str]:
    pods = [f"{progress.pods[0]}/{progress.pods[1]} pods ready"] if progress.pods else []
    return [*pods, *([format_duration(progress.waited)] if progress.waited >= timedelta(seconds=1) else [])]


def _change(change: ChangeMade) -> str:
    if not change.repair:
        return f"deleted: {change.target} in {change.cluster}"
    times = f", {change.count} times" if change.count > 1 else ""
    return f"{change.verdict}: {change.target} in cluster {change.cluster}: {change.detail} ({change.repair}{times})"


def _at_most(changes: list[str]) -> list[str]:
    more = len(changes) - _MOST_CHANGES
    return [*changes[:_MOST_CHANGES], f"and {more} more, which are in the audit log"] if more > 1 else changes
