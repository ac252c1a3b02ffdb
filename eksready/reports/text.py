"""Findings as plain text."""

import textwrap

from eksready.model.findings import Finding, NotChecked, Report
from eksready.model.wording import printable


def render_finding(finding: Finding) -> str:
    body = [finding.message, *finding.evidence]
    if finding.fix:
        advice, *code = finding.fix.split("\n")
        body += [f"fix: {advice}", *(f"  {line}" for line in code)]
    lines = [f"{finding.severity}  {finding.rule}  {finding.subject}", *(f"  {line}" for line in body)]
    return textwrap.indent("\n".join(map(printable, lines)), "    " if finding.effect else "")


def render_not_checked(entry: NotChecked) -> str:
    return printable(f"not checked  {entry.rule}  {entry.subject}: {entry.reason}")


def render(report: Report) -> str:
    return "\n".join((*map(render_finding, report.findings), *map(render_not_checked, report.not_checked)))
