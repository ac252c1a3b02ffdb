"""The calendar that ships with eksready, for when EKS is not asked."""

from datetime import date

from eksready import clock
from eksready.catalogue.facts import table
from eksready.model.calendar import Calendar, Release


def shipped_calendar() -> Calendar:
    facts = table("calendar")
    releases = {
        version: Release(
            date.fromisoformat(row["released"]),
            date.fromisoformat(row["standard_ends"]),
            date.fromisoformat(row["extended_ends"]),
            row.get("inferred", False),
        )
        for version, row in facts.rows.items()
    }
    return Calendar(clock.today(), releases, facts.as_of)
