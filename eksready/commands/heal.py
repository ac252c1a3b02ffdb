"""``eksready heal``: diagnoses a cluster, whatever made it, and makes the repairs that are allowed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from eksready.analysis import patches, stopped
from eksready.commands.doctor.examination import Offers, examine
from eksready.commands.repair_options import RepairOptions, guarded
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.events import Remaining
from eksready.model.findings import Finding, Report, Severity
from eksready.model.unknown import known_or
from eksready.reconcile import node_rounds, preview
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.repairs import registry
from eksready.repairs.action import Action
from eksready.repairs.repair import StuckNode
from eksready.rules.unread import lacks_access
from eksready.sources.terraform.state import ClusterRef


@dataclass(frozen=True)
class Healing:
    """How a cluster stands after ``heal``."""

    report: Report
    """What is left to do."""
    blind: bool
    """Kubernetes could not be read, so there may be more."""


def heal(
    options: RepairOptions, name: str, confirm: Callable[[str], None] | None, grace: timedelta | None = None
) -> Healing:
    """``confirm`` is asked before the first change, and raises to refuse."""
    live, console = options.open(ClusterRef(name, "", ""), Dialect.JSON), options.console
    live.connection.grace = grace or live.connection.grace
    offers = Offers(live.connection.aws)
    found = examine(live.connection, offers)
    needy = _to_see_through(live, found.cluster)
    possible = [*_node_actions(live, found.cluster), *needy.values()]
    has_repairs = any(each.repair in live.allowed for actions in possible for each in actions)
    console.show(found.report.errors if has_repairs else ())
    consented = preview.ask(confirm, found.cluster.arn, possible, live.allowed) if confirm else None
    advice: list[Finding] = []
    # Nodes come first: with them back, an add-on may need nothing.
    if node_rounds.candidates(found.cluster):
        advice += live.driver(Goal.NODES_STARTED, consented=consented).run().advice
        found = examine(live.connection, offers) if console.history.changes else found
    if names := [each for each in _to_see_through(live, found.cluster) if each in needy]:
        driver = live.driver(
            Goal.HEALTHY,
            (guarded(Addon(name, address=name)) for name in names),
            patience=options.patience,
            consented=consented,
            reads_everything=any(stopped.missing(each) for each in found.cluster.addons if each.name in names),
        )
        advice += driver.run().advice
        found = found if options.dry_run else examine(live.connection, offers)
    lost = tuple(registry.unfinished(live.connection, found.cluster))
    report = replace(found.report, findings=(*lost, *found.report.findings, *advice))
    # A diagnosis has notes on what is merely passing.
    to_do = (each for each in found.report.findings if each.severity is not Severity.NOTE)
    console(Remaining(frozenset(needy), (*lost, *to_do, *advice)))
    console.show((), found.report.failed_rules)
    if lacks_access(found.report):
        console.leave("Kubernetes could not be read, so there may be more.")
    if report.errors and not has_repairs and not console.history.changes:
        console.leave("No repair that is allowed applies to this.")
    if has_repairs and options.dry_run:
        console.leave("This was a dry run. To make the repairs, run it without --dry-run.")
    return Healing(report, lacks_access(found.report))


def _to_see_through(live: LiveCluster, cluster: Cluster) -> dict[str, list[Action]]:
    """The add-ons for which there are actions, and those that an update of someone else's is about to cure."""
    possible = ((each, preview.possible(cluster, each, live.allowed)) for each in cluster.addons)
    return {each.name: actions for each, actions in possible if actions or patches.is_being_cured(cluster, each)}


def _node_actions(live: LiveCluster, cluster: Cluster) -> list[list[Action]]:
    stuck = node_rounds.candidates(cluster)
    # If they cannot be read, the run says so and replaces none.
    running = known_or(live.tenants_of(stuck), {})
    return [registry.actions(StuckNode(cluster, node, running.get(node.name, ()))) for node in stuck]
