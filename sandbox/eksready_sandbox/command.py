"""Runs the user's command, passes signals on to it, and waits for it however long it takes."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence

_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_POLL = 0.05


def run_command(command: Sequence[str], env: Mapping[str, str], started: Callable[[int], None]) -> int:
    """Return the command's status as a shell would. Terraform loses state on a second interrupt, so it gets one."""
    # In a terminal's foreground the command must share our process group to read the keyboard, and then Ctrl-C
    # reaches it without us. Elsewhere it gets its own group, so a signal to our group cannot reach it twice.
    shared = _in_foreground()
    arrived: list[tuple[int, bool]] = []
    previous = {
        number: signal.signal(number, lambda number, _: arrived.append((number, shared and number == signal.SIGINT)))
        for number in _FORWARDED
    }
    try:
        child = subprocess.Popen(command, env=env, process_group=None if shared else 0)
        started(child.pid)
        seen: set[int] = set()
        while child.poll() is None:
            _wait_for_signal(arrived)
            while arrived:
                number, from_terminal = arrived.pop(0)
                if number not in seen and not (shared and from_terminal):
                    with contextlib.suppress(ProcessLookupError):
                        (os.kill if shared else os.killpg)(child.pid, number)
                seen.add(number)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _wait_for_signal(arrived: list[tuple[int, bool]]) -> None:
    if not hasattr(signal, "sigtimedwait"):  # macOS cannot tell who sent a signal, so the handlers have to guess.
        time.sleep(_POLL)
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    try:
        if info := signal.sigtimedwait(_FORWARDED, _POLL):
            arrived.append((info.si_signo, info.si_pid == 0))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _in_foreground() -> bool:
    try:
        terminal = os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    finally:
        os.close(terminal)
