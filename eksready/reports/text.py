"""Findings as plain text. A ``width`` of 0 leaves lines whole."""

from eksready.model.findings import Finding, NotChecked, Report
from eksready.model.wording import printable
from eksready.reports import fixes
from eksready.reports.wrapping import wrap


def render_finding(finding: Finding, width: int = 0, shown: set[str] | None = None) -> str:
    """``shown`` has the fixes that the reader has seen, which are not repeated. This finding's is added to it."""
    indent = "    " if finding.effect else ""
    heading = f"{indent}{finding.severity}  {finding.rule}  {finding.subject}"
    body = (f"{indent}  {line}" for line in (finding.message, *finding.evidence))
    lines = [wrap(printable(heading), width, "    "), *(wrap(printable(line), width) for line in body)]
    return "\n".join((*lines, *fix_lines(finding, f"{indent}  ", width, set() if shown is None else shown)))


def fix_lines(finding: Finding, indent: str, width: int, shown: set[str]) -> list[str]:
    if not finding.fix:
        return []
    fix = fixes.once(finding.fix, finding.subject, shown)
    return [
        wrap(printable(f"{indent}fix: {fix.advice}"), width),
        *(f"{indent}  {printable(x)}" for x in fix.code_lines),
    ]


def render_not_checked(entry: NotChecked, width: int = 0) -> str:
    return wrap(printable(f"not checked  {entry.rule}  {entry.subject}: {entry.reason}"), width)


def render(report: Report) -> str:
    shown: set[str] = set()
    findings = (render_finding(each, shown=shown) for each in report.findings)
    return "\n".join((*findings, *map(render_not_checked, report.not_checked)))
