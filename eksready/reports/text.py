"""Findings as plain text. A ``width`` of 0 leaves lines whole."""

from eksready.model.findings import Finding, NotChecked, Report
from eksready.model.wording import printable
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
    if not has_new_fix(finding, shown):
        return [f"{indent}fix: as above"]
    shown.add(_fix_key(finding))
    advice, *code = map(printable, finding.fix.split("\n"))
    return [wrap(f"{indent}fix: {advice}", width), *(f"{indent}  {line}" for line in code)]


def has_new_fix(finding: Finding, shown: set[str]) -> bool:
    return bool(finding.fix) and _fix_key(finding) not in shown


def _fix_key(finding: Finding) -> str:
    return f"{finding.subject} {finding.fix}"


def render_not_checked(entry: NotChecked, width: int = 0) -> str:
    return wrap(printable(f"not checked  {entry.rule}  {entry.subject}: {entry.reason}"), width)


def render(report: Report) -> str:
    return "\n".join((*map(render_finding, report.findings), *map(render_not_checked, report.not_checked)))
