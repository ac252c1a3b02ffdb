"""A report in one line. It holds none of the user's text, so a Markdown heading can take it as it is."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from eksready.model.findings import Report, Severity
from eksready.model.wording import plural
from eksready.rules import RULES


def summary(report: Report) -> str:
    verdict = [] if report.nothing_checked else [_counts(report)]
    return "; ".join([*verdict, *caveats(report)])


def caveats(report: Report) -> list[str]:
    """What keeps a report with no errors from being an all-clear."""
    found = [f"nothing was checked: {report.nothing_checked}"] if report.nothing_checked else []
    found += [f"{plural(len(report.unread), 'plan')} could not be read"] if report.unread else []
    failed = dict.fromkeys(f"the subjects of the failed rule {each.rule}" for each in report.failed_rules)
    return [*found, *_open_questions(report), *(f"{x} were not looked at" for x in (*report.not_looked_at, *failed))]


def _open_questions(report: Report) -> Iterator[str]:
    subjects = defaultdict(set)
    for each in report.not_checked:
        if each.rule in RULES and RULES[each.rule].question and not each.rule_failed:
            subjects[RULES[each.rule].question].add((each.plan, each.subject))
    for question, found in subjects.items():
        yield f"{question} was not decided for {plural(len(found), 'add-on')}"


def _counts(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    error = "new error" if any(each.severity is Severity.ERROR for each in report.known or ()) else "error"
    parts = [plural(counts[Severity.ERROR], error) if counts[Severity.ERROR] else f"no {error}s"]
    parts += [plural(counts[each], each) for each in (Severity.WARNING, Severity.NOTE) if counts[each]]
    others = ((report.not_checked, "not checked"), (report.known, "in the baseline"), (report.suppressed, "suppressed"))
    return ", ".join([*parts, *(f"{len(items)} {label}" for items, label in others if items)])
