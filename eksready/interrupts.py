"""Ctrl-C, SIGTERM and SIGHUP, which eksready treats alike."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def catching_interrupts(handle: Callable[[int], None]) -> Iterator[None]:
    """Calls ``handle`` with the number of each signal. Under ``nohup`` a hang-up stays ignored."""
    numbers = [x for x in _SIGNALS if x != signal.SIGHUP or signal.getsignal(x) is not signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda received, _: handle(received)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def holding_interrupts(on_each: Callable[[int], None] = lambda count: None) -> Iterator[None]:
    """Lets a block finish, and only then delivers the interrupt. ``on_each`` is told how many have come.

    If the block raises, its exception goes up instead: it says more.
    """
    received: list[int] = []

    def hold(number: int) -> None:
        received.append(number)
        on_each(len(received))

    with catching_interrupts(hold):
        yield
    if received:
        signal.raise_signal(received[0])


def unwind(_number: int) -> None:
    """A handler that does what Ctrl-C does, so that ``with`` and ``finally`` remove plans and other secrets."""
    raise KeyboardInterrupt
