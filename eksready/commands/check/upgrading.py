"""The readiness of a cluster whose version a plan raises, for ``check --live`` and ``apply``."""

from dataclasses import replace

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.commands import readiness
from eksready.commands.check.overlay import merged
from eksready.commands.check.surroundings import Surroundings
from eksready.model.calendar import Calendar
from eksready.model.findings import Report
from eksready.rules import unread
from eksready.sources.live.calendar import read_calendar
from eksready.sources.lock.offers import read_offer
from eksready.sources.terraform.clusters import PlannedCluster


def with_readiness(report: Report, planned: PlannedCluster, around: Surroundings, calendar: Calendar | None) -> Report:
    assert around.connection, "it has been read"
    with around.reading():
        return readiness.joined(readiness_of(around.connection, planned, calendar), report)


def readiness_of(connection: Connection, planned: PlannedCluster, calendar: Calendar | None = None) -> Report:
    """It covers the add-ons and the nodes that are not in the plan too."""
    aws = connection.aws
    cluster = merged(planned, readiness.read(connection, planned.model.addons))
    cluster = readiness.with_offers(cluster, lambda name: if_allowed(lambda: read_offer(aws, name)))
    return unread.said_once(cluster, readiness.judge(replace(cluster, calendar=calendar or read_calendar(aws))))
