"""Findings as JUnit XML, in the shape that GitLab and Jenkins read: a suite for each plan, a case for each result."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

from eksready.frozen import frozen
from eksready.model.findings import Finding, Report
from eksready.model.location import Location
from eksready.model.wording import printable
from eksready.reports.summary import caveats, summary
from eksready.reports.text import render_finding

_SUITE = "eksready"
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@frozen
class _Case:
    plan: str
    name: str
    """It has no line number or message, since GitLab compares branches by it."""
    outcome: str = ""
    """``failure``, ``error`` or ``skipped``. Empty for a pass."""
    message: str = ""
    details: str = ""
    location: Location | None = None


def render(report: Report) -> str:
    """The failures are the findings that fail the run. Whatever else is no clean pass is skipped."""
    by_plan: dict[str, list[_Case]] = defaultdict(list)
    for case in _cases(report):
        by_plan[case.plan].append(case)
    root = ElementTree.Element("testsuites", name=_SUITE)
    for plan, cases in by_plan.items():
        name = printable(f"{_SUITE} {plan}" if plan else _SUITE)
        suite, seen = ElementTree.SubElement(root, "testsuite", name=name), Counter[str]()
        for case in cases:
            seen[case.name] += 1
            # GitLab keeps only the first case of a name.
            suite.append(_element(case, name, case.name + (f" ({seen[case.name]})" if seen[case.name] > 1 else "")))
        _count(suite)
    _count(root)
    ElementTree.indent(root)
    # ASCII is UTF-8 too, whatever the encoding of standard output.
    body: bytes = ElementTree.tostring(root, "us-ascii")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body.decode()}'


def _cases(report: Report) -> Iterator[_Case]:
    for finding in report.findings:
        yield _of(finding, "failure" if report.fails(finding) else "skipped", f"{finding.severity}: {finding.message}")
    for finding in report.known or ():
        yield _of(finding, "skipped", f"in the baseline: {finding.message}")
    for each in report.suppressed:
        yield _of(each.finding, "skipped", f"suppressed: {each.reason}")
    for entry in report.not_checked:
        advice = f"to settle: {entry.settled_by}" if entry.settled_by else ""
        yield _Case(entry.plan, f"{entry.rule}: {entry.subject}", "skipped", f"not checked: {entry.reason}", advice)
    for unread in report.unread:
        yield _Case(unread.name, "review", "error", unread.reason, unread.reason)
    # Jenkins fails a build whose report has no case.
    failing = {each.plan for each in report.failures}
    if not report.has_several_plans:
        if not failing:
            yield _Case("", "review", "skipped" if caveats(report) else "", summary(report))
        return
    for plan in (each for each in report.plans if each.name not in failing):
        found = caveats(report.about(plan))
        yield _Case(plan.name, "review", "skipped" if found else "", "; ".join(found))


def _of(finding: Finding, outcome: str, message: str) -> _Case:
    name = f"{finding.rule}: {finding.subject}"
    return _Case(finding.plan, name, outcome, message, render_finding(finding), finding.location)


def _element(case: _Case, suite: str, name: str) -> ElementTree.Element:
    """``printable`` spells out each character that XML forbids."""
    element = ElementTree.Element("testcase", classname=suite, name=printable(name), time="0")
    if case.location:
        element.attrib |= {"file": printable(case.location.path), "line": str(case.location.line)}
    if case.outcome:
        outcome = ElementTree.SubElement(element, case.outcome, message=printable(case.message))
        outcome.text = "\n".join(map(printable, (case.details or case.message).split("\n")))
    return element


def _count(parent: ElementTree.Element) -> None:
    parent.set("tests", str(len(parent.findall(".//testcase"))))
    for attribute, tag in _COUNTED.items():
        parent.set(attribute, str(len(parent.findall(f".//{tag}"))))
    parent.set("time", "0")
