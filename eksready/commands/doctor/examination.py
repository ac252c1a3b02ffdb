"""Reads all there is to know about one cluster, and runs the rules on it."""

import threading
from collections import defaultdict
from dataclasses import replace

from eksready.clients.aws import Aws, if_allowed
from eksready.clients.connection import Connection
from eksready.commands import readiness
from eksready.commands.doctor import upgrade
from eksready.frozen import frozen
from eksready.model.calendar import Calendar
from eksready.model.cluster import Cluster
from eksready.model.findings import Report
from eksready.model.fixes import with_profile
from eksready.model.offers import Offer
from eksready.model.topology import Network
from eksready.model.unknown import Maybe
from eksready.reconcile.diagnosis import diagnose, for_the_cluster
from eksready.reconcile.observation import observe_in
from eksready.rules import unread
from eksready.sources.live.calendar import read_calendar
from eksready.sources.lock.offers import read_offer


@frozen
class Examination:
    """A live cluster as it was read, and what the rules found in it."""

    cluster: Cluster
    report: Report


class Offers:
    """EKS's version lists are long, and the same for a whole region, so each is read once."""

    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._known: dict[str, Offer] = {}
        self._reading: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._calendar: Calendar | None = None

    def calendar(self) -> Calendar:
        with self._reading[""]:
            self._calendar = self._calendar or read_calendar(self._aws)
            return self._calendar

    def of(self, name: str) -> Maybe[Offer]:
        with self._reading[name]:
            offer = self._known.get(name) or if_allowed(lambda: read_offer(self._aws, name))
            if isinstance(offer, Offer):
                self._known[name] = offer
            return offer


def examine(
    connection: Connection,
    offers: Offers,
    calendar: Calendar | None = None,
    upgrade_to: str = "",
    network: Network | None = None,
) -> Examination:
    """Without a calendar, the support of the cluster's version is not judged."""
    cluster = readiness.with_offers(replace(observe_in(connection, network), calendar=calendar), offers.of)
    report = unread.said_once(cluster, for_the_cluster(cluster, diagnose(cluster), before_upgrade=bool(upgrade_to)))
    report = upgrade.with_readiness(connection, cluster, report, upgrade_to) if upgrade_to else report
    findings = tuple(replace(each, fix=with_profile(each.fix, connection.aws.profile)) for each in report.findings)
    return Examination(cluster, replace(report, findings=findings))


def examine_alone(connection: Connection, calendar: Calendar, upgrade_to: str = "") -> Examination:
    """Of a cluster that the user has named, for which an upgrade that is none is bad usage."""
    if upgrade_to:
        upgrade.require_an_upgrade(connection, upgrade_to)
        upgrade.require_a_version(calendar, upgrade_to)
    return examine(connection, Offers(connection.aws), calendar, upgrade_to)
