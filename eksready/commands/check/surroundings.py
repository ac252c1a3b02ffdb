"""Where a check learns what exists: from AWS and the cluster, or from a snapshot of them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.frozen import frozen
from eksready.model.access import AwsAccess
from eksready.model.calendar import Calendar
from eksready.model.changes import PlannedAction, creates
from eksready.model.unknown import known_or
from eksready.sources.live.calendar import read_calendar
from eksready.sources.live.unread import AwsOnlyConnection
from eksready.sources.terraform.clusters import PlannedCluster


@frozen
class Surroundings:
    """Of one cluster of a plan."""

    aws: Aws
    calendar: Callable[[], Calendar]
    connection: Connection | None = None
    """None if the plan creates or deletes the cluster, or does not show its name."""
    reading: Callable[[], AbstractContextManager[None]] = nullcontext
    """Goes around each use of the others. It turns what a damaged snapshot raises into an InputError."""


def in_aws(planned: PlannedCluster, *, aws_only: bool) -> Surroundings:
    # Where the provider's settings are computed, the environment's credentials are used, and the ARN is checked.
    aws, name = Aws(known_or(planned.access, AwsAccess(known_or(planned.region, "")))), name_if_it_stays(planned)
    connect = AwsOnlyConnection if aws_only else Connection
    connection = connect(aws, name, SystemClock(), planned.model.arn) if name else None
    return Surroundings(aws, partial(read_calendar, aws), connection)


def is_leaving(planned: PlannedCluster) -> bool:
    return planned.model.change is not None and planned.model.change.action is PlannedAction.DELETE


def name_if_it_stays(planned: PlannedCluster) -> str:
    return "" if creates(planned.model.change) or is_leaving(planned) else known_or(planned.name, "")
