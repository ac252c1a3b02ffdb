"""Where eksready keeps files between runs."""

import json
import os
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from eksready.errors import EksreadyError


def state_home() -> Path:
    """``$XDG_STATE_HOME/eksready``, or a private temporary folder on a runner with no writable home."""
    usual = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "eksready"  # noqa: PTH111
    for folder in (usual, Path(tempfile.gettempdir()) / f"eksready-{os.getuid()}"):
        try:
            if folder.is_absolute():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if folder.stat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                    return folder
        except OSError:
            continue
    raise EksreadyError(f"{usual} cannot be written. Set XDG_STATE_HOME to a folder that can.")


def save_backup(name: str, text: str) -> Path:
    """Keeps a whole copy or none. Only this user can read it, since a configuration may hold secrets."""
    stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
    descriptor, name = tempfile.mkstemp(suffix=f"-{name}", prefix=f"{stamp}-", dir=backups_folder())
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        Path(name).unlink()
        raise
    return Path(name)


def save_objects(name: str, manifests: Sequence[object]) -> Path:
    """A backup of Kubernetes objects, as one List."""
    return save_backup(name, json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))


def backups_folder() -> Path:
    folder = state_home() / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
