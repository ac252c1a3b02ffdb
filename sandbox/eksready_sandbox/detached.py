"""The one sandbox that outlives the command that started it, from `up` to `down`."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import IO, Any

import psutil

from eksready_sandbox.programs import cache_folder
from eksready_sandbox.sandbox import STOP_TIMEOUT, Connection, start_server
from eksready_sandbox.settings import Settings


def up(changes: Mapping[str, Any]) -> Connection:
    """Start the sandbox, or change the settings of the one that is up."""
    with _record() as record:
        if running := _running(record):
            running[1].ask("configure", changes=changes)
            return running[1]
        server, connection = start_server(Settings().changed(changes), detached=True)
        record.truncate(0)
        json.dump({"pid": server.pid, "connection": vars(connection)}, record)
        return connection


def down() -> bool:
    """Stop the sandbox. False if none was up."""
    with _record() as record:
        running = _running(record)
        if running:
            _stop(running[0])
        record.truncate(0)
        return running is not None


@contextlib.contextmanager
def _record() -> Iterator[IO[str]]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(cache_folder() / "up.json", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        yield record


def _running(record: IO[str]) -> tuple[psutil.Process, Connection] | None:
    try:
        saved = json.load(record)
        server, connection = psutil.Process(saved["pid"]), Connection(**saved["connection"])
        # After a reboot the number may belong to a stranger. Ours names its folder on its command line.
        ours = any(json.dumps(connection.folder) in argument for argument in server.cmdline())
    except (ValueError, psutil.Error):
        return None
    return (server, connection) if ours else None


def _stop(server: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        server.terminate()
        deadline = time.monotonic() + STOP_TIMEOUT
        # In a container nothing may reap it, so a zombie counts as stopped.
        while server.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                server.kill()
            time.sleep(0.05)
