"""The one loop that polls AWS and Kubernetes. Every wait goes through it, so outages are ridden out one way."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TypeVar

from eksready.clients.kubernetes import KubernetesError
from eksready.clock import Clock
from eksready.errors import UnreachableError
from eksready.model.events import Emit, Notice
from eksready.reconcile.timing import AWS_OUTAGE, KUBERNETES_OUTAGE, poll_interval
from eksready.repairs.action import Waiting

T = TypeVar("T")

Wait = Callable[[timedelta], bool]
"""Lets that much time pass. It returns False to end the polling, as when the Terraform beside it has ended."""


def poll(
    look: Callable[[], T],
    clock: Clock,
    emit: Emit,
    *,
    rides_out: timedelta | None = None,
    interval: Callable[[], timedelta] | None = None,
    wait: Wait | None = None,
) -> Iterator[tuple[T, timedelta]]:
    """Yields what each look finds, and how long the polling has lasted, for as long as the caller goes on.

    A look that fails is tried again while the fault may pass, up to the usual outage or ``rides_out``.
    """
    started, failing_since = clock.now(), None
    while True:
        began = clock.now()
        try:
            found = look()
        except UnreachableError as error:
            failing_since = failing_since or began
            usual = KUBERNETES_OUTAGE if isinstance(error, KubernetesError) else AWS_OUTAGE
            if not error.transient or clock.now() - failing_since >= (usual if rides_out is None else rides_out):
                raise
            emit(Notice(f"{error}; trying again"))
        else:
            failing_since = None
            yield found, clock.now() - started
        pause = interval() if interval else poll_interval(clock.now() - started)
        if wait is None:
            clock.sleep(pause)
        elif not wait(pause):
            return


def see_through(clock: Clock, action: Waiting) -> None:
    """Resumes an action at each poll until it is over. It handles its own outages, since it alone can undo its work."""
    for over, _ in poll(lambda: next(action, True), clock, lambda _: None, rides_out=timedelta()):
        if over:
            return
