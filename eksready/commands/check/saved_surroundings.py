"""The surroundings of a plan's cluster, as snapshots have them."""

from collections.abc import Sequence
from functools import partial

from eksready.commands.check.surroundings import Surroundings, name_if_it_stays
from eksready.errors import InputError
from eksready.model.unknown import known_or
from eksready.sources.live.calendar import read_calendar
from eksready.sources.snapshot.connection import calendar_of, connect, refusing_damage
from eksready.sources.snapshot.file import Snapshot
from eksready.sources.snapshot.saved_aws import SavedAws
from eksready.sources.terraform.clusters import PlannedCluster


def in_snapshots(planned: PlannedCluster, snapshots: Sequence[Snapshot], *, aws_only: bool) -> Surroundings:
    """Raises InputError if the cluster exists, and is in none of them."""
    region = known_or(planned.region, "")
    near = [each for each in snapshots if region in ("", each.region)]
    with refusing_damage():
        if name := name_if_it_stays(planned):
            own = _own(name, planned.model.arn, near, snapshots)
            connection = connect(own, aws_only=aws_only)
            return Surroundings(connection.aws, partial(calendar_of, own), connection, refusing_damage)
        # What EKS offers is the same for a region, and a new cluster may be in the VPC of another.
        # Of two replies to one call the last counts, so that is the newest that did not fail.
        calls = (call for each in sorted(near, key=lambda each: each.taken_at) for call in each.aws)
        aws = SavedAws(region or snapshots[0].region, sorted(calls, key=lambda call: call.failure is None))
        day = max(each.day for each in snapshots)
        return Surroundings(aws, lambda: read_calendar(aws)._replace(today=day), None, refusing_damage)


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
