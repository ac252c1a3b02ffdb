"""Findings as SARIF 2.1.0, for code scanning."""

import hashlib
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from eksready.model.findings import Finding, Report
from eksready.model.wording import printable
from eksready.reports import fixes
from eksready.reports.summary import caveats
from eksready.rules import RULES

Locate = Callable[[str], tuple[str, int]]
"""Gives the relative path and the line for a subject."""


def render(report: Report, locate: Locate | None = None) -> str:
    results = [_result(each, locate) for each in report.findings]
    results += [
        {**_result(each.finding, locate), "suppressions": [{"kind": "external", "justification": each.reason}]}
        for each in report.suppressed
    ]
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
    notices += [
        {
            "level": "note",
            "message": _message(f"Not checked: {x.subject}: {x.reason}"),
            "associatedRule": {"id": x.rule},
        }
        for x in report.not_checked
    ]
    run = {
        "tool": {"driver": {"name": "eksready", "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding, locate: Locate | None) -> dict[str, Any]:
    location: dict[str, Any] = {"logicalLocations": [{"fullyQualifiedName": finding.subject, "kind": "resource"}]}
    if locate:
        path, line = locate(finding.subject)
        uri = quote(path, errors="replace")
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    fix = f"Fix: {fixes.render(finding.fix)}".split("\n") if finding.fix else []
    identity = hashlib.sha256(f"{finding.rule} {finding.subject}".encode(errors="replace")).hexdigest()
    return {
        "ruleId": finding.rule,
        "level": str(finding.severity),
        "message": _message(f"{finding.subject}: {finding.message}", *finding.evidence, *fix),
        "locations": [location],
        "partialFingerprints": {"ruleAndSubject/v1": identity},
    }


def _message(*lines: str) -> dict[str, str]:
    # SARIF reads [text](target) as a link.
    return {"text": "\n".join(map(printable, lines)).replace("](", "] (")}
