"""The audit log: one JSON object a line, only ever appended to."""

import json
import os
from datetime import datetime
from pathlib import Path

from eksready.repairs.action import Action
from eksready.state_home import state_home

SCHEMA_VERSION = 1


class AuditLog:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(os.environ.get("EKSREADY_AUDIT_LOG") or state_home() / "audit.jsonl")

    def record(self, time: datetime, cluster_arn: str, action: Action, outcome: str, error: str = "") -> None:
        entry = {
            "schema_version": SCHEMA_VERSION,
            "time": time.isoformat(timespec="milliseconds"),
            "cluster": cluster_arn,
            "addon": action.addon,
            "repair": action.repair,
            "target": action.target,
            "summary": action.summary,
            "before": action.before,
            "after": action.after,
            "outcome": outcome,
            "error": error,
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # One write to a file opened for appending, so that processes do not interleave their lines.
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "wb", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")
