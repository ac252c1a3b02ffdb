"""Where a cluster's version of Kubernetes stands in EKS's calendar, and what was meant by one that is not in it."""

import re
from datetime import timedelta
from enum import Enum, auto

from eksready.analysis.versions import minor
from eksready.model.calendar import Calendar
from eksready.model.changes import PlannedAction, creates, updates
from eksready.model.cluster import Cluster
from eksready.model.unknown import Unknown

NOTICE = timedelta(days=90)

# EKS's releases have come a little more than this far apart.
_BETWEEN_RELEASES = timedelta(days=90)
_FIRST_ON_EKS = 10


class Stage(Enum):
    STANDARD = auto()
    ENDING = auto()
    """Standard support ends within ``NOTICE``."""
    EXTENDED = auto()
    ENDED = auto()
    UNLISTED = auto()


def stage(calendar: Calendar, version: str) -> Stage:
    release, today = calendar.releases.get(version), calendar.today
    if release is None:
        is_old = re.fullmatch(r"1\.[0-9]{2}", version) and f"1.{_FIRST_ON_EKS}" <= version < min(calendar.releases)
        return Stage.ENDED if is_old else Stage.UNLISTED
    if today >= release.standard_ends:
        return Stage.ENDED if today >= release.extended_ends else Stage.EXTENDED
    return Stage.ENDING if release.standard_ends - today <= NOTICE else Stage.STANDARD


def stage_of(cluster: Cluster) -> Stage | None:
    """None if there is no calendar or no version to judge, or the cluster is being deleted."""
    leaves = cluster.change is not None and cluster.change.action is PlannedAction.DELETE
    if cluster.calendar is None or isinstance(cluster.spec.version, Unknown) or leaves:
        return None
    return stage(cluster.calendar, cluster.spec.version)


def is_requested(cluster: Cluster) -> bool:
    """Whether EKS is, or may be, yet to be asked for the version. If not, the cluster runs it."""
    if cluster.change is None:
        return not cluster.arn and cluster.status is None
    return creates(cluster.change) or updates(cluster.change, "version")


def newest(calendar: Calendar) -> str:
    return max(calendar.releases)


def oldest_in_standard_support(calendar: Calendar) -> str:
    """The first that is not about to leave it. Empty if the calendar is too old to have one."""
    return min((each for each in calendar.releases if stage(calendar, each) is Stage.STANDARD), default="")


def may_be_newer(calendar: Calendar, version: str) -> bool:
    """Whether EKS could have released it since the shipped calendar was made."""
    if not calendar.as_of or not re.fullmatch(r"1\.[0-9]{2}", version):
        return False
    last = newest(calendar)
    since = max(calendar.today - calendar.releases[last].released, timedelta())
    return 0 < (minor(version) or 0) - (minor(last) or 0) <= 1 + since // _BETWEEN_RELEASES


def likely_meaning(calendar: Calendar, written: str) -> str:
    """A version that ``written`` is a slip for, such as 1.34 for 1.43 or v1.34.2, and 1.40 for 1.4. Else empty."""
    if re.fullmatch(r"1\.[3-9]", written):
        return f"{written}0"
    match = re.fullmatch(r"\s*[vV]?(?:1[.,_-]?)?([0-9]{2})(?:[.-].*)?\s*", written)
    guesses = (f"1.{match[1]}", f"1.{match[1][::-1]}") if match else ()
    return next((each for each in guesses if each in calendar.releases and each != written), "")


def explained(calendar: Calendar, written: str) -> str:
    """A sentence on what was probably meant by a version that the calendar lacks. Empty if nothing was."""
    meant = likely_meaning(calendar, written)
    if meant == f"{written}0":
        return f"Did you mean {meant}? As a number it loses its zero, so write it in quotes."
    return f"Did you mean {meant}?" if meant else ""
