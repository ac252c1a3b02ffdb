"""The files through which a wave's steps talk to its detached watcher."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import TypeVar

import msgspec
import psutil

from eksready.commands.guard.command import TERRAFORM_PID_VARIABLE
from eksready.frozen import frozen
from eksready.model.guard_input import GuardInput
from eksready.reconcile.terraform_wait import Stage
from eksready.reports.history import History
from eksready.state_home import state_home

T = TypeVar("T")

_KEPT_FOR = timedelta(days=7)


@frozen
class Status:
    """How far Terraform had got with the wave, at the watcher's latest look."""

    stage: Stage
    as_of: datetime


class TerraformProcess:
    """The Terraform process that started this step."""

    def __init__(self) -> None:
        given = os.environ.get(TERRAFORM_PID_VARIABLE, "")
        self._process = psutil.Process(int(given) if given.isdecimal() else os.getppid())
        self.pid = self._process.pid
        self.started = datetime.fromtimestamp(self._process.create_time(), UTC)

    def is_running(self) -> bool:
        try:
            return self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


class WatchFiles:
    """The folder of one wave in one apply: the watcher's log, status, history and lock, and a request to stop."""

    def __init__(self, wave: GuardInput, terraform: TerraformProcess) -> None:
        addresses = sorted((*(each.addon.address for each in wave.addons), *(x.release.id for x in wave.releases)))
        key = hashlib.sha256(json.dumps([wave.cluster_arn, wave.wave, addresses]).encode()).hexdigest()[:12]
        self._folder = state_home() / "watch" / f"{terraform.pid}-{key}"
        self.log = self._folder / "log"
        # A process id comes round again, most of all in containers.
        with suppress(FileNotFoundError):
            if self._folder.stat().st_mtime < terraform.started.timestamp() - 5:
                self.remove()
        self._folder.mkdir(parents=True, exist_ok=True)

    def write(self, block: str) -> None:
        with self.log.open("a", encoding="utf-8") as file:
            file.write(block + "\n")

    def unread(self) -> str:
        """What the watcher has written since any step last asked."""
        cursor = self._folder / "cursor"
        try:
            start = int(cursor.read_text()) if cursor.exists() else 0
            data = self.log.read_bytes()[start:]
        except FileNotFoundError:
            return ""
        lines = data[: data.rfind(b"\n") + 1]
        if lines:
            cursor.write_text(str(start + len(lines)))
        return lines.decode("utf-8", "replace").rstrip("\n")

    def publish(self, status: Status) -> None:
        self._put("status", status)

    def hand_on(self, history: History) -> None:
        """From pre to the watcher, and from the watcher to post, so that a wave says each thing once."""
        self._put("history", history)

    def _put(self, name: str, value: object) -> None:
        draft = self._folder / f"{name}.new"
        draft.write_bytes(msgspec.json.encode(value))
        draft.replace(self._folder / name)

    def status(self) -> Status | None:
        return self._published("status", Status)

    def history(self) -> History:
        """What the wave's steps have found, changed and shown so far."""
        return self._published("history", History) or History()

    def _published(self, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode((self._folder / name).read_bytes(), type=kind)
        except FileNotFoundError:
            return None

    @contextmanager
    def claim(self) -> Iterator[int | None]:
        """A descriptor that holds the watcher's lock, or None if a watcher has it. A child can inherit it."""
        with (self._folder / "lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                yield file.fileno()

    def has_watcher(self) -> bool:
        with self.claim() as descriptor:
            return descriptor is None

    def ask_to_stop(self) -> None:
        (self._folder / "stop").touch()

    def stop_requested(self) -> bool:
        return (self._folder / "stop").exists() or not self._folder.exists()

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def prune_others(self) -> None:
        """The logs of failed applies are kept for a week."""
        for folder in self._folder.parent.iterdir():
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _KEPT_FOR.total_seconds():
                    shutil.rmtree(folder)
