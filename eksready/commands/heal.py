"""``eksready heal``: diagnoses a cluster, whatever made it, and makes the repairs that are allowed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from eksready.commands.doctor.examination import Offers, examine
from eksready.commands.repair_options import RepairOptions, guarded
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.events import Remaining
from eksready.model.findings import Finding, Report
from eksready.model.unknown import known_or
from eksready.reconcile import node_rounds, preview
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.reconcile.state import Observation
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
    left: tuple[str, ...]
    """For the summary, beside the report's findings."""


def heal(
    options: RepairOptions, name: str, confirm: Callable[[str], None] | None, grace: timedelta | None = None
) -> Healing:
    """``confirm`` is asked before the first change, and raises to refuse."""
    live, console = options.open(ClusterRef(name, "", ""), Dialect.JSON), options.console
    live.connection.grace = grace or live.connection.grace
    offers = Offers(live.connection.aws)
    found = examine(live.connection, offers)
    needy = _needing_repair(live, found.cluster)
    changes = [
        *_node_changes(live, found.cluster),
        *(x for each in needy.values() for x in preview.described(each, live.allowed)),
    ]
    if changes:
        console.show(found.report.errors)
    if changes and confirm:
        confirm("\n  ".join((f"In {found.cluster.arn}, eksready will change:", *changes)))
    advice: list[Finding] = []
    # Nodes come first: with them back, an add-on may need nothing.
    if node_rounds.candidates(found.cluster):
        advice += live.driver(Goal.NODES_STARTED).run().advice
        found = examine(live.connection, offers) if console.history.changes else found
    # Only those that were asked about, however long the nodes took.
    if names := [each for each in _needing_repair(live, found.cluster) if each in needy]:
        driver = live.driver(Goal.HEALTHY, (guarded(Addon(x, address=x)) for x in names), patience=options.patience)
        # The diagnosis has read more than a poll does, and some repairs need that.
        first = Observation(live.name, tuple(x for x in found.cluster.addons if x.name in names), found.cluster)
        advice += driver.run(first).advice
        found = found if options.dry_run else examine(live.connection, offers)
    lost = tuple(registry.unfinished(live.connection, found.cluster))
    report = replace(found.report, findings=(*lost, *found.report.findings, *advice))
    console(Remaining(frozenset(needy), (*lost, *found.report.errors, *advice)))
    console.show((), found.report.failed_rules)
    left = []
    if lacks_access(found.report):
        left.append("Kubernetes could not be read, so there may be more.")
    if report.errors and not changes:
        left.append("No repair that is allowed applies to this.")
    if changes and options.dry_run:
        left.append("This was a dry run. To make the repairs, run it without --dry-run.")
    return Healing(report, lacks_access(found.report), tuple(left))


def _needing_repair(live: LiveCluster, cluster: Cluster) -> dict[str, list[Action]]:
    return {x.name: actions for x in cluster.addons if (actions := preview.possible(cluster, x, live.allowed))}


def _node_changes(live: LiveCluster, cluster: Cluster) -> list[str]:
    stuck = node_rounds.candidates(cluster)
    # If they cannot be read, the run says so and replaces none.
    running = known_or(live.tenants_of(stuck), {})
    actions = (registry.actions(StuckNode(cluster, node, running.get(node.name, ()))) for node in stuck)
    return [line for each in actions for line in preview.described(each, live.allowed)]
