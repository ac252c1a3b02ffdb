"""Findings as plain text."""

import textwrap

from eksready.model.findings import Finding, NotChecked, Report


def printable(text: str) -> str:
    """Spells out control characters, so that a name or message cannot steer the terminal or forge a line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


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
