"""``doctor --snapshot``: examines a cluster as it was when it was saved."""

from datetime import timedelta

from eksready.commands.doctor.examination import Examination, examine_alone
from eksready.sources.snapshot.connection import calendar_of, connect, refusing_damage
from eksready.sources.snapshot.file import Snapshot


def examine_snapshot(
    snapshot: Snapshot, grace: timedelta | None = None, upgrade_to: str = "", *, aws_only: bool = False
) -> Examination:
    with refusing_damage():
        return examine_alone(connect(snapshot, grace, aws_only=aws_only), calendar_of(snapshot), upgrade_to)
