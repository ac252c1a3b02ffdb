"""Whether a Helm release that no state holds was made by this Terraform folder.

Version 3 of the Helm provider leaves no trace of a failed install in the state. So ``eksready apply`` keeps a receipt
of each that it sees fail. After any other apply, all that the release's record shows has to fit the code.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.errors import EksreadyError
from eksready.model.releases import Release
from eksready.model.unknown import Unknown
from eksready.sources.live.release_record import Record
from eksready.state_home import state_home
from eksready.text_files import write_atomically

_REMEDIES = frozenset(
    {"tolerations", "nodeSelector", "affinity", "topologySpreadConstraints", "dnsPolicy"}
    | {"region", "awsRegion", "vpcId"}
)
"""The values that eksready's fixes set. They say where pods run, and not whose they are."""
_UNFINISHED = ("failed", "pending-install")


def doubt(release: PlannedRelease, record: Record, *, own: str, receipt: str, has_applied: bool) -> str:
    """Why the release may be someone else's. Empty if it is this folder's.

    ``own`` stands for this folder's state, and ``receipt`` for the one that is known to have made the release, if any.
    """
    if receipt:
        return "" if receipt == own else "an apply of another folder or workspace on this machine installed it"
    return next(_doubts(release, record, has_applied), "")


def _doubts(release: PlannedRelease, record: Record, has_applied: bool) -> Iterator[str]:
    revisions = record.revisions
    if not revisions or revisions[0].number != 1 or any(each.status not in _UNFINISHED for each in revisions):
        yield "it has been deployed before, so it is not what a failed install has left"
    if not all(each.is_by_terraform for each in revisions):
        yield "a program other than Terraform's Helm provider wrote it"
    # A Terraform that is killed has written no state, whatever its provider.
    if any(each.status == "failed" for each in revisions):
        if any(each.is_by_old_provider for each in revisions):
            yield "version 2 of the Helm provider installed it, so another state holds it as tainted"
        if not has_applied:
            yield "nothing has ever been applied in this folder and workspace"
    if record.chart != release.model.spec.chart:
        yield "it is not known to be of the chart that the code gives"
    if isinstance(release.values, Unknown):
        yield "the plan does not show all of the code's values, so they cannot be compared with its own"
    elif any(_REMEDIES.isdisjoint(path) for path in differences(release.values, record.values)):
        yield "its values differ from the code's in more than where its pods run"


def differences(code: Any, recorded: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each value which differs. ``set`` gives text, which Helm may store as a number."""
    if isinstance(code, Mapping | None) and isinstance(recorded, Mapping | None):
        for key in {*(code or ()), *(recorded or ())}:
            yield from differences((code or {}).get(key), (recorded or {}).get(key), (*path, key))
    elif isinstance(code, list) and isinstance(recorded, list) and len(code) == len(recorded):
        for pair in zip(code, recorded, strict=True):
            yield from differences(*pair, path)
    elif code != recorded and _text(code) != _text(recorded):
        yield path


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def receipt_for(cluster_arn: str, release: Release, record: Record) -> str:
    """Empty if there is none."""
    try:
        return _path(cluster_arn, release, record).read_text(encoding="utf-8")
    except (EksreadyError, OSError, ValueError):
        return ""


def keep_receipt(cluster_arn: str, release: Release, record: Record, own: str) -> None:
    """If it cannot be written, a later run goes by the record alone."""
    with suppress(EksreadyError, OSError):
        path = _path(cluster_arn, release, record)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, own)


def _path(cluster_arn: str, release: Release, record: Record) -> Path:
    key = f"{cluster_arn} {release.id} {record.first_deployed.timestamp()}"
    return state_home() / "releases" / hashlib.sha256(key.encode()).hexdigest()
