"""Runs ``eksready check``, and reports on the run and on the pull request."""

import hashlib
import html
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from eksready.commands.github import annotations, comments, runner, settings
from eksready.errors import InputError, UnreachableError
from eksready.model.wording import printable
from eksready.reports.markdown import MARKER

_NAME_MARKER = "<!-- eksready plan "


def run(env: Mapping[str, str]) -> int:
    """Returns the check's exit status. Failing to comment does not change it."""
    try:
        given = settings.read(env)
    except InputError as error:
        runner.annotate("error", str(error))
        return error.exit_status
    report, findings, status = _check(given, env)
    annotations.annotate(findings, env.get("GITHUB_WORKSPACE", "."))
    report = _named(report, given.name)
    try:
        runner.publish(env, report, status)
    except OSError as error:
        runner.annotate("warning", f"The job summary and the step's outputs were not written: {error.strerror}.")
    if given.pull_request:
        try:
            comments.upsert(given.pull_request, report, lambda body: _heading(body) == _heading(report))
        except UnreachableError as error:
            runner.annotate("warning", f"No comment was written: {error}. The report is in the job summary.")
    if status == 1:
        has_errors = any(each["severity"] == "error" for each in findings)
        runner.annotate("error", "The plan has errors." if has_errors else "The plan has warnings, which fail it here.")
    elif status:
        runner.annotate("error", "A plan could not be checked.")
    return status


def _check(given: settings.Settings, env: Mapping[str, str]) -> tuple[str, list[dict[str, Any]], int]:
    """The Markdown, the findings as the JSON report has them, and the exit status."""
    with tempfile.TemporaryDirectory(dir=env["RUNNER_TEMP"], prefix="eksready-") as folder:
        data = Path(folder, "report.json")
        options = [*given.arguments, "--format", "markdown", f"--output=json={data}", "--", *given.plans]
        done = subprocess.run(
            [sys.executable, "-I", "-X", "utf8", "-m", "eksready", "check", *options],
            env={key: value for key, value in env.items() if key != settings.TOKEN_VARIABLE},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        findings = json.loads(data.read_bytes())["findings"] if data.exists() else []
    runner.log(done.stdout + done.stderr)
    if done.stdout.startswith(MARKER):
        return done.stdout, findings, done.returncode
    # Otherwise the last run's verdict would stay on the pull request as if it were this one's.
    status = done.returncode if done.returncode > 1 else InputError.exit_status
    return f"{MARKER}\n**eksready could not check this plan.** The job's log says why.\n", [], status


def _named(report: str, name: str) -> str:
    if not name:
        return report
    key = hashlib.sha256(printable(name).encode()).hexdigest()[:16]
    # Markdown is not read inside an HTML block, and GitHub links no mentions inside <code>.
    label = f"<p>Plan <code>{html.escape(printable(name))}</code></p>"
    return report.replace(MARKER, f"{MARKER}\n{_NAME_MARKER}{key} -->\n{label}\n", 1)


def _heading(body: str) -> tuple[str, str]:
    """The lines that say which plan a comment is about."""
    first, second, *_ = *body.splitlines(), "", ""
    return first, second if second.startswith(_NAME_MARKER) else ""
