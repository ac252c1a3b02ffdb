"""EKS's calendar of Kubernetes versions. ``python -m refresh.calendar FILE`` takes a saved copy of either of these.

aws eks describe-cluster-versions --include-all --output json
https://endoflife.date/api/amazon-eks.json
"""

import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from eksready.catalogue.facts import Table, table
from refresh import output

NAME = "calendar"

_SOURCE = "The Amazon EKS release calendar, by AWS, as its user guide, its API and endoflife.date give it"
_STANDARD_MONTHS, _EXTENDED_MONTHS = 14, 12
# The version, its release, and the ends of standard and extended support.
_EKS_KEYS = ("clusterVersion", "releaseDate", "endOfStandardSupportDate", "endOfExtendedSupportDate")
_ENDOFLIFE_KEYS = ("cycle", "releaseDate", "eol", "extendedSupport")


def tables(saved: Path | None = None) -> dict[str, Table]:
    """The shipped table, with the versions in ``saved`` added or corrected. Raises ValueError for any other file."""
    shipped = table(NAME)
    if saved is None:
        return {NAME: shipped}
    try:
        rows = dict(_rows(json.loads(saved.read_bytes())))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{saved} is no calendar from EKS or endoflife.date: {error!r}") from error
    if not rows:
        raise ValueError(f"{saved} lists no version.")
    recorded = datetime.fromtimestamp(saved.stat().st_mtime, UTC).date()
    return {NAME: Table(recorded.isoformat(), _SOURCE, shipped.rows | rows)}


def _rows(document: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    entries, keys = (
        (document, _ENDOFLIFE_KEYS) if isinstance(document, list) else (document["clusterVersions"], _EKS_KEYS)
    )
    for entry in entries:
        version, (released, standard, extended) = entry[keys[0]], (_day(entry.get(key)) for key in keys[1:])
        if released is None or not re.fullmatch(r"1\.[0-9]{2}", version):
            raise ValueError(f"{version} is not a version with a date of release")
        inferred = standard is None
        standard = standard or _months_after(released, _STANDARD_MONTHS)
        # Versions before 1.23 had no extended support.
        extended = extended or _months_after(standard, _EXTENDED_MONTHS if version >= "1.23" else 0)
        dates = {"released": released, "standard_ends": standard, "extended_ends": extended}
        yield version, {key: day.isoformat() for key, day in dates.items()} | ({"inferred": True} if inferred else {})


def _day(value: object) -> date | None:
    """The AWS CLI writes seconds or local time. endoflife.date writes a day, or a boolean where it has none."""
    if value is None or isinstance(value, bool):
        return None
    if isinstance(value, int | float):
        return datetime.fromtimestamp(value, UTC).date()
    moment = datetime.fromisoformat(str(value))
    return (moment.astimezone(UTC) if moment.tzinfo else moment).date()


def _months_after(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1) + timedelta(days=day.day - 1)


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit("Give one file: python -m refresh.calendar FILE")
    try:
        output.write(NAME, tables(Path(arguments[0]))[NAME])
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
