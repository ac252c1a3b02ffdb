"""A report in one line."""

from collections import Counter

from eksready.model.findings import Report, Severity
from eksready.model.wording import plural


def summary(report: Report) -> str:
    verdict = [] if report.nothing_checked else [_counts(report)]
    return "; ".join([*verdict, *caveats(report)])


def caveats(report: Report) -> list[str]:
    """What keeps a report with no errors from being an all-clear."""
    found = [f"nothing was checked: {report.nothing_checked}"] if report.nothing_checked else []
    failed = dict.fromkeys(f"the subjects of the failed rule {each.rule}" for each in report.failed_rules)
    return [*found, *(f"{each} were not looked at" for each in (*report.not_looked_at, *failed))]


def _counts(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    parts = [plural(counts[Severity.ERROR], "error") if counts[Severity.ERROR] else "no errors"]
    parts += [plural(counts[each], each) for each in (Severity.WARNING, Severity.NOTE) if counts[each]]
    others = ((report.not_checked, "not checked"), (report.suppressed, "suppressed"))
    return ", ".join([*parts, *(f"{len(items)} {label}" for items, label in others if items)])
