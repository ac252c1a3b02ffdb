"""``doctor --upgrade-to``: what stands in the way of a version, before any code asks for it."""

from dataclasses import replace

from eksready.analysis import support
from eksready.analysis.versions import minor
from eksready.clients.connection import Connection
from eksready.commands import readiness
from eksready.errors import InputError
from eksready.model.calendar import Calendar
from eksready.model.cluster import Cluster
from eksready.model.findings import Report
from eksready.rules import unread
from eksready.rules.lifecycle import upgrade_ready


def require_a_version(calendar: Calendar, version: str) -> None:
    """Raises InputError unless it is one of EKS's, or may be."""
    if support.stage(calendar, version) is support.Stage.UNLISTED and not support.may_be_newer(calendar, version):
        newest = f"The newest is {support.newest(calendar)}."
        raise InputError(f"EKS has no Kubernetes {version}. {support.explained(calendar, version) or newest}")


def require_an_upgrade(connection: Connection, version: str) -> None:
    """Raises InputError unless the version is later than the cluster's."""
    current = connection.description.get("version", "")
    now, wanted = minor(current) or 0, minor(version) or 0
    if wanted <= now:
        state = f"at {version} already" if wanted == now else f"at {current}, so {version} would be a downgrade"
        raise InputError(f"Cluster {connection.name} is {state}. Give a later version, such as 1.{now + 1}.")


def with_readiness(connection: Connection, cluster: Cluster, diagnosis: Report, version: str) -> Report:
    """Adds to the diagnosis of a whole cluster. EKS has insights only for the next step of a longer way."""
    now, wanted = minor(cluster.spec.version), minor(version) or 0
    if now is None:
        return diagnosis
    if wanted <= now:
        return replace(diagnosis, findings=(*diagnosis.findings, upgrade_ready.needless(cluster)))
    next_step = readiness.moving_to(readiness.with_insights(connection, cluster), f"1.{now + 1}")
    report = readiness.joined(_judged(next_step), diagnosis)
    report = replace(report, findings=(*report.findings, *upgrade_ready.verdict(next_step, report)))
    return report if wanted == now + 1 else readiness.joined(_judged(readiness.moving_to(cluster, version)), report)


def _judged(cluster: Cluster) -> Report:
    return unread.said_once(cluster, readiness.judge(cluster))
