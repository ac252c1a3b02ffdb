"""Puts each finding of a JSON report on its line of the pull request."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from eksready.commands.github import runner
from eksready.sources.terraform.source_files import TERRAGRUNT_CACHE

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_DOWNLOADED = {".terraform", TERRAGRUNT_CACHE}


def annotate(findings: Iterable[Mapping[str, Any]], workspace: str) -> None:
    """GitHub shows only the first few of a level, and the report has the worst first."""
    for each in findings:
        properties = {"title": f"eksready: {each['rule']}"}
        location = each.get("location")
        if location and (file := _in_repository(location["path"], workspace)):
            properties = {"file": file, "line": str(location["line"]), **properties}
        subject = each["subject"] + (f" in plan {each['plan']}" if "plan" in each else "")
        fix = f"Fix: {each['fix']}".split("\n") if each["fix"] else []
        lines = [f"{subject}: {each['message']}", *each["evidence"], *fix]
        runner.annotate(_LEVELS[each["severity"]], *lines, **properties)


def _in_repository(path: str, workspace: str) -> str:
    """From the root of the checkout, which may be a folder of the workspace. Empty for a file that is not in it."""
    file, top = Path(os.path.realpath(path)), Path(os.path.realpath(workspace))
    if not file.is_relative_to(top) or not _DOWNLOADED.isdisjoint(file.relative_to(top).parts):
        return ""
    checkouts = (x for x in reversed(file.parents) if x.is_relative_to(top) and os.path.lexists(x / ".git"))
    return file.relative_to(next(checkouts, top)).as_posix()
