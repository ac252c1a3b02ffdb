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


def annotate(level: str, *lines: str, **properties: str) -> None:
    """``properties`` are the command's own, such as ``file`` and ``line``."""
    pairs = (f"{key}={_escaped(value, ':,')}" for key, value in (properties or {"title": "eksready"}).items())
    print(f"::{level} {','.join(pairs)}::{'%0A'.join(map(_escaped, lines))}")


def _escaped(text: str, separators: str = "") -> str:
    return printable(text).translate({ord(each): f"%{ord(each):02X}" for each in f"%{separators}"})


def publish(env: Mapping[str, str], report: str, status: int) -> None:
    with tempfile.NamedTemporaryFile(dir=env["RUNNER_TEMP"], prefix="eksready-", suffix=".md", delete=False) as file:
        file.write(report.encode())
    texts = {"GITHUB_STEP_SUMMARY": report, "GITHUB_OUTPUT": f"status={status}\nreport={file.name}"}
    for variable, text in texts.items():
        with Path(env[variable]).open("a", encoding="utf-8") as channel:
            print(text, file=channel)
