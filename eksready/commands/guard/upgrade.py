"""Before the control plane changes: refuse an upgrade that could not land, while nothing has to be undone."""

from dataclasses import replace

from eksready.clients.aws import asking, if_allowed, if_present
from eksready.clock import SystemClock
from eksready.commands import readiness
from eksready.commands.guard import rollout
from eksready.errors import EksreadyError, InputError
from eksready.model.addons import Addon, AddonSpec
from eksready.model.changes import Change, PlannedAction
from eksready.model.cluster import Cluster, ClusterSpec
from eksready.model.guard_input import GuardInput, Upgrade
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reports.console import Console
from eksready.sources.live import addons
from eksready.sources.live.calendar import read_calendar
from eksready.sources.lock.offers import read_offer


def run(given: GuardInput, console: Console, enforcing: bool) -> None:
    """A cluster that is new, or that keeps its version, has only that version and its pins checked."""
    if given.upgrade is None:
        return
    live = LiveCluster.of(given, console, SystemClock(), enforcing=enforcing)
    exists = if_present(lambda: live.connection.aws.eks.describe_cluster(name=given.cluster_name)) is not None
    if not exists:
        _check_account(live, given.cluster_arn)
    current = live.connection.description["version"] if exists else ""
    moves = current not in ("", given.upgrade.version)
    report = readiness.judge(_as_it_will_be(live, given.upgrade, current))
    live.console.show(report.findings, report.not_checked)
    stopped = f"Stopped before changing {given.cluster_name}" + (f", which stays at {current}." if moves else ".")
    if report.errors:
        raise EksreadyError(f"{report.errors[0].message} {stopped}")
    if moves:
        # A control plane cannot simply go back, so it does not move ahead of nodes that could not follow.
        rollout.check(live, given, stopped)


def _check_account(live: LiveCluster, expected: str) -> None:
    """In the wrong account every cluster looks new, and its upgrade would go unchecked."""
    with asking():
        account = live.connection.aws.client("sts").get_caller_identity()["Account"]
    if account != expected.split(":")[4]:
        raise InputError(
            f"These credentials lead to account {account}, not to {expected}. "
            "Give eksready the same profile and roles as Terraform's AWS provider."
        )


def _as_it_will_be(live: LiveCluster, upgrade: Upgrade, current: str) -> Cluster:
    """``current`` is the version that it has now, and empty if it is new."""
    aws = live.connection.aws
    pinned = tuple(Addon(name, name, AddonSpec(version=version)) for name, version in sorted(upgrade.pins.items()))
    cluster = Cluster(live.name, live.name, live.dialect, spec=ClusterSpec(version=upgrade.version))
    if not current:
        cluster = replace(cluster, addons=pinned, change=Change(PlannedAction.CREATE))
    elif current == upgrade.version:
        cluster = replace(cluster, addons=tuple(x for x in pinned if not _runs(live, x)), arn=live.connection.arn)
    else:
        cluster = readiness.moving_to(readiness.read(live.connection), upgrade.version)
        # What this apply sends is judged as it is sent, whatever runs now.
        sent = {each.name: each for each in (*(Addon(name, name) for name in upgrade.following), *pinned)}
        cluster = replace(cluster, addons=(*sent.values(), *(x for x in cluster.addons if x.name not in sent)))
    spec = replace(cluster.spec, forces_upgrade=upgrade.forced, standard_support_only=upgrade.standard_support_only)
    cluster = replace(cluster, dialect=live.dialect, spec=spec, calendar=read_calendar(aws))
    return readiness.with_offers(cluster, lambda name: if_allowed(lambda: read_offer(aws, name)))


def _runs(live: LiveCluster, pinned: Addon) -> bool:
    status = addons.with_status(live.connection, pinned).status
    return status is not None and status.version == pinned.spec.version
