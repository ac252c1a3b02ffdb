"""Findings as one JSON object."""

import json
from typing import Any

from eksready.model.findings import Finding, Report
from eksready.reports import fixes
from eksready.reports.summary import caveats

SCHEMA_VERSION = 1


def to_data(report: Report) -> dict[str, Any]:
    data = {
        "schema_version": SCHEMA_VERSION,
        "findings": [_finding(each) for each in report.findings],
        "not_checked": [{"rule": x.rule, "subject": x.subject, "reason": x.reason} for x in report.not_checked],
    }
    if report.suppressed:
        data["suppressed"] = [{**_finding(each.finding), "reason": each.reason} for each in report.suppressed]
    if found := caveats(report):
        data["caveats"] = found
    return data


def render(report: Report) -> str:
    return json.dumps(to_data(report), indent=2)


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": str(finding.severity),
        "subject": finding.subject,
        "message": finding.message,
        "evidence": list(finding.evidence),
        "fix": fixes.render(finding.fix),
    }
