"""Findings as one JSON object."""

import json
from dataclasses import asdict
from typing import Any

from eksready.model.findings import Finding, NotChecked, Report, ReviewedPlan
from eksready.model.fixes import Edit
from eksready.reports import fixes
from eksready.reports.summary import caveats

SCHEMA_VERSION = 1


def to_data(report: Report) -> dict[str, Any]:
    return {
        "schema_version": SCHEMA_VERSION,
        "findings": [_finding(each) for each in report.findings],
        "not_checked": [_not_checked(each) for each in report.not_checked],
        **_if_any(
            known=[_finding(each) for each in report.known or ()],
            suppressed=[{**_finding(each.finding), "reason": each.reason} for each in report.suppressed],
            proved=[asdict(each) for each in report.reassurances],
            caveats=caveats(report),
            plans=[_plan(each) for each in report.plans],
            unread=[{"plan": each.name, "reason": each.reason} for each in report.unread],
        ),
    }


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
        **_if_any(edits=[_edit(each) for each in fixes.written(finding.fix).code if isinstance(each, Edit)]),
        **_if_any(location=finding.location and asdict(finding.location), plan=finding.plan),
    }


def _edit(edit: Edit) -> dict[str, Any]:
    return {**asdict(edit.location), "replaces": edit.replaces, "text": edit.text}


def _not_checked(entry: NotChecked) -> dict[str, Any]:
    optional = _if_any(settled_by=entry.settled_by, plan=entry.plan)
    return {"rule": entry.rule, "subject": entry.subject, "reason": entry.reason, **optional}


def _plan(plan: ReviewedPlan) -> dict[str, Any]:
    optional = _if_any(folder=plan.folder, not_looked_at=list(plan.not_looked_at))
    return {"name": plan.name, "clusters": list(plan.clusters), **optional}


def _if_any(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}
