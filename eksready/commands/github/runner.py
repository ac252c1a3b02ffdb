"""Talks to GitHub's runner: the log, the job summary and the step's outputs."""

import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path

from eksready.model.wording import printable


def log(text: str) -> None:
    """The runner would take a plan's ``::`` or ``##[`` for a command."""
    token = secrets.token_hex()
    print(f"::stop-commands::{token}", *map(printable, text.splitlines()), f"::{token}::", sep="\n")


def annotate(level: str, message: str) -> None:
    print(f"::{level} title=eksready::{printable(message).replace('%', '%25')}")


def publish(env: Mapping[str, str], report: str, status: int) -> None:
    with tempfile.NamedTemporaryFile(dir=env["RUNNER_TEMP"], prefix="eksready-", suffix=".md", delete=False) as file:
        file.write(report.encode())
    texts = {"GITHUB_STEP_SUMMARY": report, "GITHUB_OUTPUT": f"status={status}\nreport={file.name}"}
    for variable, text in texts.items():
        with Path(env[variable]).open("a", encoding="utf-8") as channel:
            print(text, file=channel)
