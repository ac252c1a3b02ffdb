"""Before the control plane changes: refuse an upgrade that could not land, while nothing has to be undone."""

from collections.abc import Iterator
from dataclasses import replace

from eksready.clients.aws import AwsError, asking, if_present
from eksready.clock import SystemClock
from eksready.commands.guard import rollout
from eksready.errors import EksreadyError, InputError
from eksready.model.addons import Addon, AddonSpec
from eksready.model.changes import Change, PlannedAction
from eksready.model.cluster import Cluster, ClusterSpec
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.guard_input import GuardInput, Upgrade
from eksready.model.unknown import Unknown
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reports.console import Console
from eksready.rules.configuration import version_unsupported
from eksready.rules.lifecycle import upgrade_out_of_order
from eksready.sources.live import addons
from eksready.sources.lock.offers import read_offer


def run(given: GuardInput, console: Console, enforcing: bool) -> None:
    """A cluster that does not exist yet has only its pins checked."""
    if given.upgrade is None:
        return
    live = LiveCluster.of(given, console, SystemClock(), enforcing=enforcing)
    exists = if_present(lambda: live.connection.aws.eks.describe_cluster(name=given.cluster_name)) is not None
    if not exists:
        _check_account(live, given.cluster_arn)
    current = live.connection.description["version"] if exists else ""
    moves = current not in ("", given.upgrade.version)
    cluster = Cluster(
        name=given.cluster_name,
        address=given.cluster_name,
        dialect=given.dialect,
        spec=ClusterSpec(version=given.upgrade.version),
        change=Change(PlannedAction.UPDATE, previous_version=current) if moves else None,
        addons=tuple(_pinned(live, given.upgrade, judge_all=moves or not exists)),
    )
    results = [*upgrade_out_of_order.check(cluster), *version_unsupported.check(cluster)]
    findings = [each for each in results if isinstance(each, Finding)]
    live.console.show(findings, (each for each in results if isinstance(each, NotChecked)))
    stopped = f"Stopped before changing {given.cluster_name}" + (f", which stays at {current}." if moves else ".")
    if error := next((each for each in findings if each.severity is Severity.ERROR), None):
        raise EksreadyError(f"{error.message} {stopped}")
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


def _pinned(live: LiveCluster, upgrade: Upgrade, *, judge_all: bool) -> Iterator[Addon]:
    """A pin that is running already is judged only against a new version of Kubernetes."""
    for name, version in sorted(upgrade.pins.items()):
        addon = Addon(name, address=name, spec=AddonSpec(version=version))
        if not judge_all and (state := addons.with_status(live.connection, addon).status) and state.version == version:
            continue
        try:
            yield replace(addon, offer=read_offer(live.connection.aws, name))
        except AwsError as error:
            yield replace(addon, offer=Unknown(str(error)))
