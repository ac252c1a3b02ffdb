"""A limit on the whole of a request. A socket's timeout starts again at each byte, so it never ends a trickle."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from datetime import timedelta
from typing import TypeVar

from eksready.clock import Clock

T = TypeVar("T")

_TICK_SECONDS = 0.05


def started(request: Callable[[], T]) -> Future[T]:
    """Leaves a request to a thread that does not keep the process alive, as one of an executor's would."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(request())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def within(limit: timedelta, clock: Clock, request: Callable[[], T]) -> T:
    """Raises TimeoutError at the limit."""
    deadline = clock.now() + limit
    outcome = started(request)
    while not wait([outcome], _TICK_SECONDS).done:
        if clock.now() >= deadline:
            raise TimeoutError
    return outcome.result()
