"""The readiness of a cluster whose version a plan raises, for ``check --live`` and ``apply``."""

from dataclasses import replace

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.commands import readiness
from eksready.commands.check.overlay import aws_of, merged
from eksready.model.findings import Report
from eksready.rules import unread
from eksready.sources.live.calendar import read_calendar
from eksready.sources.live.unread import AwsOnlyConnection
from eksready.sources.lock.offers import read_offer
from eksready.sources.terraform.clusters import PlannedCluster


def with_readiness(report: Report, planned: PlannedCluster, *, aws_only: bool) -> Report:
    connect, model = AwsOnlyConnection if aws_only else Connection, planned.model
    return readiness.joined(
        readiness_of(connect(aws_of(planned), model.name, SystemClock(), model.arn), planned), report
    )


def readiness_of(connection: Connection, planned: PlannedCluster) -> Report:
    """It covers the add-ons and the nodes that are not in the plan too."""
    aws = connection.aws
    cluster = merged(planned, readiness.read(connection, planned.model.addons))
    cluster = readiness.with_offers(cluster, lambda name: if_allowed(lambda: read_offer(aws, name)))
    return unread.said_once(cluster, readiness.judge(replace(cluster, calendar=read_calendar(aws))))
