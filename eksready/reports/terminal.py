"""A whole report for the terminal."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import click

from eksready.model.findings import Finding, Report, Severity, with_effects
from eksready.model.fixes import ShellCommand
from eksready.model.wording import printable
from eksready.reports import contexts, fixes
from eksready.reports.summary import summary
from eksready.reports.text import not_checked_lines, place, proved_lines, render_finding
from eksready.reports.wrapping import wrap

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}


def render(report: Report, scope: str = "", *, colour: bool = False, width: int = 0) -> str:
    """``scope`` says what was looked at, such as ``2 clusters, 7 add-ons``."""
    aside = [
        *(wrap(each, width) for each in contexts.lines(report)),
        *not_checked_lines(report, width),
        *(_briefly(f"known {x.severity}", x, x.message, width) for x in report.known or ()),
        *(_briefly("suppressed", x.finding, x.reason, width) for x in report.suppressed),
    ]
    verdict = summary(report)
    last = verdict[0].upper() + verdict[1:] + (f" ({printable(scope)})." if scope else ".")
    shown: dict[str, set[str]] = defaultdict(set)  # By plan: two environments have the same addresses.
    findings = (
        _coloured(each, render_finding(each, width, shown[each.plan]), colour) for each in _without_repeats(report)
    )
    proved = "\n".join(proved_lines(report, width))
    return "\n\n".join(filter(None, [*findings, proved, "\n".join(aside), wrap(last, width, hang="")]))


def _without_repeats(report: Report) -> Iterator[Finding]:
    """An effect that its cause's command cures does not give that command again."""
    for cause, *effects in with_effects(report.findings):
        has_command = any(isinstance(each, ShellCommand) for each in fixes.written(cause.fix).code)
        yield cause
        yield from (replace(x, fix="as above") if has_command and x.fix == cause.fix else x for x in effects)


def _briefly(label: str, finding: Finding, words: str, width: int) -> str:
    subject = f"{finding.subject} {place(finding)}".rstrip()
    return wrap(printable(f"{label}  {finding.rule}  {subject}: {words}"), width)


def _coloured(finding: Finding, text: str, colour: bool) -> str:
    styled = click.style(str(finding.severity), fg=_COLOURS[finding.severity], bold=True)
    return text.replace(finding.severity, styled, 1) if colour else text
