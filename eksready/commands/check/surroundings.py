"""Where a check learns what exists: from AWS and the cluster, or from a snapshot of them."""

from collections.abc import Callable, Sequence
from functools import partial

from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.errors import InputError
from eksready.frozen import frozen
from eksready.model.access import AwsAccess
from eksready.model.calendar import Calendar
from eksready.model.changes import PlannedAction, creates
from eksready.model.unknown import known_or
from eksready.sources.live.calendar import read_calendar
from eksready.sources.live.unread import AwsOnlyConnection
from eksready.sources.snapshot import connection as saved
from eksready.sources.snapshot.file import Snapshot
from eksready.sources.snapshot.saved_aws import SavedAws
from eksready.sources.terraform.clusters import PlannedCluster


@frozen
class Surroundings:
    """Of one cluster of a plan."""

    aws: Aws
    calendar: Callable[[], Calendar]
    connection: Connection | None = None
    """None if the plan creates or deletes the cluster, or does not show its name."""


def surroundings(planned: PlannedCluster, snapshots: Sequence[Snapshot], *, aws_only: bool) -> Surroundings:
    """Without snapshots they are live. Raises InputError if the cluster exists, and is in none of those given."""
    name, arn, region = _name_if_it_stays(planned), planned.model.arn, known_or(planned.region, "")
    if not snapshots:
        # Where the provider's settings are computed, the environment's credentials are used, and the ARN is checked.
        aws = Aws(known_or(planned.access, AwsAccess(region)))
        connect = AwsOnlyConnection if aws_only else Connection
        return Surroundings(aws, partial(read_calendar, aws), connect(aws, name, SystemClock(), arn) if name else None)
    near = [each for each in snapshots if region in ("", each.region)]
    if name:
        own = _own(name, arn, near, snapshots)
        connection = saved.connect(own, aws_only=aws_only)
        return Surroundings(connection.aws, partial(saved.calendar_of, own), connection)
    # What EKS offers is the same for a region, and a new cluster may be in the VPC of another.
    # Of two replies to one call the last counts, so that is the newest that did not fail.
    calls = (call for each in sorted(near, key=lambda each: each.taken_at) for call in each.aws)
    aws = SavedAws(region or snapshots[0].region, sorted(calls, key=lambda call: call.failure is None))
    day = max(each.day for each in snapshots)
    return Surroundings(aws, lambda: read_calendar(aws)._replace(today=day))


def is_leaving(planned: PlannedCluster) -> bool:
    return planned.model.change is not None and planned.model.change.action is PlannedAction.DELETE


def _name_if_it_stays(planned: PlannedCluster) -> str:
    return "" if creates(planned.model.change) or is_leaving(planned) else known_or(planned.name, "")


def _own(name: str, arn: str, near: Sequence[Snapshot], snapshots: Sequence[Snapshot]) -> Snapshot:
    found = [each for each in snapshots if each.arn == arn] if arn else [x for x in near if x.cluster == name]
    if len({each.arn for each in found}) > 1:
        raise InputError(f"The plan does not show the account of cluster {name}. Give only that one's snapshot.")
    if found:
        return max(found, key=lambda each: each.taken_at)
    given = ", ".join("an anonymized cluster" if each.anonymized else each.arn for each in snapshots)
    raise InputError(
        f"The plan needs a snapshot of {arn or f'cluster {name}'}, and --snapshot gave {given}. "
        f"`eksready snapshot {name} --output FILE` takes one, and --snapshot may be repeated."
    )
