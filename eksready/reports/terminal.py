"""A whole report for the terminal."""

import click

from eksready.model.findings import Finding, Report, Severity
from eksready.model.wording import printable
from eksready.reports.summary import summary
from eksready.reports.text import render_finding, render_not_checked

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}


def render(report: Report, scope: str = "", *, colour: bool = False) -> str:
    """``scope`` says what was looked at, such as ``2 clusters, 7 add-ons``."""
    aside = [
        *map(render_not_checked, report.not_checked),
        *(printable(f"suppressed  {x.finding.rule}  {x.finding.subject}: {x.reason}") for x in report.suppressed),
    ]
    verdict = summary(report)
    last = verdict[0].upper() + verdict[1:] + (f" ({printable(scope)})." if scope else ".")
    return "\n\n".join(filter(None, [*(_finding(each, colour) for each in report.findings), "\n".join(aside), last]))


def _finding(finding: Finding, colour: bool) -> str:
    text = render_finding(finding)
    styled = click.style(str(finding.severity), fg=_COLOURS[finding.severity], bold=True)
    return text.replace(finding.severity, styled, 1) if colour else text
