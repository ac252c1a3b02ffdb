"""What AWS's descriptions of different resources have in common."""

from collections.abc import Mapping
from typing import Any

from eksready.model.compute import HealthIssue

Reply = Mapping[str, Any]


def health_issues(described: Reply) -> tuple[HealthIssue, ...]:
    issues = (described.get("health") or {}).get("issues") or ()
    return tuple(HealthIssue(issue.get("code", ""), issue.get("message", "")) for issue in issues)
