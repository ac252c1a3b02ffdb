"""A run's name and its folder, which holds all that a later clean-up needs."""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eksready.errors import EksreadyError

STACK = "acceptance"
STATE = "terraform.tfstate"
_RECORD = "run.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    name: str
    """The cluster's name, the start of every other name, and the tag's value."""
    account: str
    region: str
    version: str

    @classmethod
    def planned(cls, home: Path, account: str, region: str, version: str) -> "Run":
        name = f"eksready-test-{secrets.token_hex(4)}"
        return cls(home / name, name, account, region, version)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        try:
            return cls(folder, **json.loads((folder / _RECORD).read_text()))
        except (OSError, TypeError, ValueError) as error:
            raise EksreadyError(f"{folder / _RECORD} cannot be read: {error}") from error

    @property
    def stack(self) -> Path:
        return self.folder / "stacks" / STACK

    @property
    def log(self) -> Path:
        """Beside the folder, since it outlives it."""
        return self.folder.with_suffix(".log")

    def save(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True)
        with (self.folder / _RECORD).open("w") as file:
            json.dump({key: getattr(self, key) for key in ("name", "account", "region", "version")}, file)
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps a clean-up away from a run that is alive. The lock ends with the process, however that ends."""
        with (self.folder / _RECORD).open("r+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise EksreadyError(f"{self.name} is still running, and will clean up after itself.") from None
            yield

    def resources(self) -> list[tuple[str, dict[str, Any]]]:
        """The type and the instance of each resource in the Terraform state."""
        path = self.folder / STATE
        try:
            state = json.loads(path.read_text() or "{}") if path.exists() else {}
        except ValueError as error:
            raise EksreadyError(f"{path} is damaged ({error}). Delete it, and the clean-up goes by the tag.") from error
        managed = (each for each in state.get("resources", ()) if each["mode"] == "managed")
        return [(each["type"], instance) for each in managed for instance in each["instances"]]


def unfinished(home: Path) -> list[Path]:
    """The folders of runs whose clean-up has not finished."""
    return sorted(each.parent for each in home.glob(f"*/{_RECORD}"))
