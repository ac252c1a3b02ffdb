"""Findings as SARIF 2.1.0, for code scanning."""

import hashlib
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from eksready.model.findings import Finding, NotChecked, Report
from eksready.model.location import Location
from eksready.model.wording import printable
from eksready.reports import fixes
from eksready.reports.summary import caveats
from eksready.rules import RULES

Locate = Callable[[Finding], Location]
"""Gives a place for a finding that has none of its own."""


def render(report: Report, locate: Locate | None = None) -> str:
    state = {} if report.known is None else {"baselineState": "new"}
    results = [_result(each, locate) | state for each in report.findings]
    results += [_result(each, locate) | {"baselineState": "unchanged"} for each in report.known or ()]
    for each in report.suppressed:
        suppression = {"kind": "inSource" if each.inline else "external", "justification": each.reason}
        results.append(_result(each.finding, locate) | state | {"suppressions": [suppression]})
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.explanation},
            "help": {"text": rule.explanation},
        }
        for rule in RULES.values()
    ]
    notices = [{"level": "warning", "message": _message(each)} for each in caveats(report)]
    notices += [{"level": "error", "message": _message(f"Not read: {x.name}: {x.reason}")} for x in report.unread]
    notices += [
        {
            "level": "note",
            "message": _message(f"Not checked: {_subject(x)}: {x.reason}"),
            "associatedRule": {"id": x.rule},
        }
        for x in report.not_checked
    ]
    run = {
        "tool": {"driver": {"name": "eksready", "rules": rules}},
        "invocations": [{"executionSuccessful": not report.unread, "toolExecutionNotifications": notices}],
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding, locate: Locate | None) -> dict[str, Any]:
    location: dict[str, Any] = {"logicalLocations": [{"fullyQualifiedName": finding.subject, "kind": "resource"}]}
    if place := finding.location or (locate and locate(finding)):
        uri, line = quote(place.path, errors="replace"), place.line
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    fix = f"Fix: {fixes.render(finding.fix)}".split("\n") if finding.fix else []
    identity = hashlib.sha256(f"{finding.rule} {_subject(finding)}".encode(errors="replace")).hexdigest()
    return {
        "ruleId": finding.rule,
        "level": str(finding.severity),
        "message": _message(f"{_subject(finding)}: {finding.message}", *finding.evidence, *fix),
        "locations": [location],
        "partialFingerprints": {"ruleAndSubject/v1": identity},
        **({"properties": {"plan": finding.plan}} if finding.plan else {}),
    }


def _subject(result: Finding | NotChecked) -> str:
    return f"{result.subject} in plan {result.plan}" if result.plan else result.subject


def _message(*lines: str) -> dict[str, str]:
    # SARIF reads [text](target) as a link.
    return {"text": "\n".join(map(printable, lines)).replace("](", "] (")}
