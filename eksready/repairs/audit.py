"""The audit log: one JSON object a line, only ever appended to."""

import fcntl
import json
import os
import stat
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from eksready.repairs.action import Action
from eksready.state_home import state_home

SCHEMA_VERSION = 1


class AuditLog:
    def __init__(self, path: Path | None = None, withhold: Callable[[Any], Any] = lambda value: value) -> None:
        """``withhold`` takes the secrets out of a JSON value."""
        self.path = path or Path(os.environ.get("EKSREADY_AUDIT_LOG") or state_home() / "audit.jsonl")
        self._withhold = withhold

    def record(self, time: datetime, cluster_arn: str, action: Action, outcome: str, error: str = "") -> None:
        """Appends a whole line, or raises OSError and leaves the log as it was."""
        entry = {
            "schema_version": SCHEMA_VERSION,
            "time": time.isoformat(timespec="milliseconds"),
            "cluster": cluster_arn,
            "addon": action.addon,
            "repair": action.repair,
            "target": f"{action.target} ({action.phase})" if action.phase else action.target,
            "summary": self._withhold(action.summary),
            "before": self._withhold(action.before),
            "after": self._withhold(action.after),
            "outcome": outcome,
            "error": self._withhold(error),
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)  # So that taking our line back takes no one else's.
            _append(descriptor, (b"\n" if self._is_torn() else b"") + json.dumps(entry).encode() + b"\n")
        finally:
            os.close(descriptor)

    def _is_torn(self) -> bool:
        """Whether it ends in half a line, as a crash can leave it. Ours must not be joined to that."""
        if not (self.path.is_file() and self.path.stat().st_size and os.access(self.path, os.R_OK)):
            return False
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"


def _append(descriptor: int, line: bytes) -> None:
    before = os.fstat(descriptor)
    try:
        # A disk that fills takes part of a write, and refuses only the next.
        while line:
            line = line[os.write(descriptor, line) :]
    except OSError:
        if stat.S_ISREG(before.st_mode):
            os.ftruncate(descriptor, before.st_size)
        raise
