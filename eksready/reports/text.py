"""Findings as plain text. A ``width`` of 0 leaves lines whole."""

from collections.abc import Sequence

from eksready.model.findings import Finding, NotChecked, Report
from eksready.model.wording import printable
from eksready.reports import fixes, unchecked
from eksready.reports.wrapping import wrap


def render_finding(finding: Finding, width: int = 0, shown: set[str] | None = None) -> str:
    """``shown`` has the fixes that the reader has seen, which are not repeated. This finding's is added to it."""
    indent = "    " if finding.effect else ""
    heading = f"{indent}{finding.severity}  {finding.rule}  {finding.subject}"
    body = (f"{indent}  {line}" for line in (*filter(None, [place(finding)]), finding.message, *finding.evidence))
    lines = [wrap(printable(heading), width, "    "), *(wrap(printable(line), width) for line in body)]
    return "\n".join((*lines, *fix_lines(finding, f"{indent}  ", width, set() if shown is None else shown)))


def place(finding: Finding) -> str:
    """Such as ``at main.tf:12, in plan prod/tfplan``. Empty if neither is known."""
    parts = (f"at {finding.location}" if finding.location else "", finding.plan and _in_plans([finding.plan]))
    return ", ".join(filter(None, parts))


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


def not_checked_lines(report: Report, width: int = 0) -> list[str]:
    """A line for each reason, and under those that the same step would settle, that step."""
    lines = [f"not read  {each.name}: {each.reason}" for each in report.unread]
    lines += [f"not looked at  {x}, {_in_plans(plans)}" for x, plans in unchecked.partial_plans(report).items()]
    for settled_by, groups in unchecked.grouped(report.not_checked).items():
        for group in groups:
            subjects = "; ".join(f"{', '.join(x.addresses)} {_in_plans(x.plans)}".rstrip() for x in group.subjects)
            lines.append(f"not checked  {', '.join(group.rules)}  {subjects}: {group.reason}")
        lines += [f"  to settle: {settled_by}"] if settled_by else []
    return [wrap(printable(each), width) for each in lines]


def proved_lines(report: Report, width: int = 0) -> list[str]:
    return [wrap(printable(f"proved  {each.statement}"), width) for each in report.reassurances]


def _in_plans(names: Sequence[str]) -> str:
    return f"in plan{'s' if names[1:] else ''} {', '.join(names)}" if names else ""
