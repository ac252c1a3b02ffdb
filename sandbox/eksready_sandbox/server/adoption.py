"""The command of `sandbox run`, which must not be left behind if `run` itself is killed."""

import contextlib
import time

import psutil

_PATIENCE = 45  # Terraform needs time to write its state.


class Adopted:
    """Processes to end before the server stops."""

    def __init__(self) -> None:
        self._commands: list[psutil.Process] = []

    def add(self, pid: int) -> None:
        """Remember a process. psutil notes its start time, so a reused number is never signalled."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self._commands.append(psutil.Process(pid))

    def end(self) -> None:
        """Ask each command that still runs to stop, then whatever it left."""
        commands = [command for command in self._commands if _is_alive(command)]
        descendants = []
        for command in commands:
            with contextlib.suppress(psutil.NoSuchProcess):
                descendants += command.children(recursive=True)
        _end(commands)
        _end(descendants)


def _end(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _PATIENCE
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in filter(_is_alive, processes):
        with contextlib.suppress(psutil.Error):
            process.kill()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
