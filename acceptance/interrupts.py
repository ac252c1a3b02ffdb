"""Ctrl-C as a flag, so that it stops a run only where stopping is safe."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from acceptance.output import say

T = TypeVar("T")

_POLL = 2


class InterruptError(BaseException):
    """Like KeyboardInterrupt, it is no failure of the scenario that it ends."""


class Interrupts:
    def __init__(self) -> None:
        self.received = False
        self._deferred = False

    def listen(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        self.received = True
        say("\nInterrupted. Please wait: Terraform has to stop by itself, and the clean-up has to finish.")

    @property
    def pending(self) -> bool:
        return self.received and not self._deferred

    def check(self) -> None:
        if self.pending:
            raise InterruptError

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """For deleting, which is what an interrupt leads to anyway."""
        before, self._deferred = self._deferred, True
        try:
            yield
        finally:
            self._deferred = before

    def poll(self, probe: Callable[[], T], seconds: float) -> T:
        """The first true value of ``probe()``, or its last value when the time is up."""
        deadline = time.monotonic() + seconds
        while not (value := probe()) and time.monotonic() < deadline:
            self.check()
            time.sleep(_POLL)
        return value
