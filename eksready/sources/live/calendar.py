"""EKS's own calendar of versions, which is the same for a whole region."""

from datetime import UTC

from eksready.clients.aws import Aws, if_allowed
from eksready.model.calendar import Calendar, Release
from eksready.model.unknown import known_or
from eksready.sources.calendar import shipped_calendar
from eksready.sources.live.replies import Reply

_DATES = ("releaseDate", "endOfStandardSupportDate", "endOfExtendedSupportDate")


def read_calendar(aws: Aws) -> Calendar:
    """The shipped calendar stands in if EKS may not be asked, or leaves out a date that only it could give."""
    shipped = shipped_calendar()
    listed = known_or(if_allowed(lambda: _listed(aws)), {})
    dated = {version: _release(each) for version, each in listed.items() if all(map(each.get, _DATES))}
    if not dated:
        return shipped
    # EKS forgets old versions, which are still worth knowing as ended.
    kept = {version: x for version, x in shipped.releases.items() if version in listed or version < min(listed)}
    releases = kept | dated
    return Calendar(shipped.today, releases, "" if listed.keys() <= releases.keys() else shipped.as_of)


def _listed(aws: Aws) -> dict[str, Reply]:
    pages = aws.eks.get_paginator("describe_cluster_versions").paginate(includeAll=True)
    found = (each for page in pages for each in page.get("clusterVersions", ()))
    return {each["clusterVersion"]: each for each in found if each.get("clusterType", "eks") == "eks"}


def _release(described: Reply) -> Release:
    return Release(*(described[key].astimezone(UTC).date() for key in _DATES))
