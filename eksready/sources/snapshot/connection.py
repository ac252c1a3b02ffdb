"""A cluster as it was when its snapshot was taken."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property

from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import Kubernetes
from eksready.errors import InputError
from eksready.frozen import frozen
from eksready.model.calendar import Calendar
from eksready.sources.live.calendar import read_calendar
from eksready.sources.live.unread import AwsOnlyConnection
from eksready.sources.snapshot.file import Snapshot
from eksready.sources.snapshot.saved_aws import SavedAws
from eksready.sources.snapshot.saved_kubernetes import SavedKubernetes


@frozen
class StoppedClock:
    moment: datetime

    def now(self) -> datetime:
        return self.moment

    def sleep(self, duration: timedelta) -> None:
        pass


class SavedConnection(Connection):
    def __init__(
        self, aws: Aws, kubernetes: Kubernetes, name: str, moment: datetime, grace: timedelta | None = None
    ) -> None:
        super().__init__(aws, name, StoppedClock(moment), grace=grace)
        self._kubernetes = kubernetes

    @cached_property
    def kubernetes(self) -> Kubernetes:
        return self._kubernetes


def connect(snapshot: Snapshot, grace: timedelta | None = None, *, aws_only: bool = False) -> Connection:
    aws = SavedAws(snapshot.region, snapshot.aws)
    if aws_only:
        return AwsOnlyConnection(aws, snapshot.cluster, StoppedClock(snapshot.taken_at), grace=grace)
    return SavedConnection(aws, SavedKubernetes(snapshot.kubernetes), snapshot.cluster, snapshot.taken_at, grace)


def calendar_of(snapshot: Snapshot) -> Calendar:
    return read_calendar(SavedAws(snapshot.region, snapshot.aws))._replace(today=snapshot.day)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """For reading a snapshot. Its objects are as Kubernetes and AWS gave them, unless someone has edited the file."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        logging.getLogger(__name__).debug("the snapshot could not be read", exc_info=True)
        raise InputError(
            f"The snapshot lacks a field, or has one of the wrong kind ({type(error).__name__}: {str(error)[:100]}). "
            "If nobody has edited it, that is a bug in eksready, and --verbose shows where."
        ) from error
