"""A whole report for the terminal."""

import click

from eksready.model.findings import Finding, Report, Severity
from eksready.model.wording import printable
from eksready.reports.summary import summary
from eksready.reports.text import render_finding, render_not_checked
from eksready.reports.wrapping import wrap

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}


def render(report: Report, scope: str = "", *, colour: bool = False, width: int = 0) -> str:
    """``scope`` says what was looked at, such as ``2 clusters, 7 add-ons``."""
    aside = [
        *(render_not_checked(each, width) for each in report.not_checked),
        *(
            wrap(printable(f"suppressed  {x.finding.rule}  {x.finding.subject}: {x.reason}"), width)
            for x in report.suppressed
        ),
    ]
    verdict = summary(report)
    last = verdict[0].upper() + verdict[1:] + (f" ({printable(scope)})." if scope else ".")
    shown: set[str] = set()
    findings = (_coloured(each, render_finding(each, width, shown), colour) for each in report.findings)
    return "\n\n".join(filter(None, [*findings, "\n".join(aside), wrap(last, width, hang="")]))


def _coloured(finding: Finding, text: str, colour: bool) -> str:
    styled = click.style(str(finding.severity), fg=_COLOURS[finding.severity], bold=True)
    return text.replace(finding.severity, styled, 1) if colour else text
