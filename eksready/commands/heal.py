"""Diagnoses a cluster, whatever made it, and makes the repairs that are allowed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from eksready.analysis import health, stuck_nodes
from eksready.commands.doctor.examination import Offers, examine
from eksready.errors import InputError
from eksready.model import policy
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, Report, Severity
from eksready.reconcile import advice
from eksready.reconcile.context import Context
from eksready.reconcile.options import Rescue, guarded, with_addons
from eksready.reconcile.settling import Settler
from eksready.repairs import (
    add_tolerations,
    overwrite_conflicts,
    recreate_addon,
    replace_node,
    restart_pods,
    restore_workloads,
    update_addon,
)
from eksready.repairs.action import Action
from eksready.rules.unread import lacks_access
from eksready.sources.terraform.state import ClusterRef


@dataclass(frozen=True)
class Healing:
    report: Report
    """What is left to do."""
    blind: bool
    """Kubernetes could not be read, so there may be more."""


def heal(rescue: Rescue, name: str, confirm: Callable[[str], None], grace: timedelta | None = None) -> Healing:
    """``confirm`` is asked before the first change, and raises to refuse."""
    if policy.UPDATE_ADDON not in rescue.allow:
        if policy.OVERWRITE_CONFLICTS in rescue.allow:
            raise InputError("overwrite-conflicts works by an update of the add-on. Add --allow update-addon.")
        # A Terraform that is waiting on the add-on somewhere would see UPDATING, and taint it.
        rescue = replace(rescue, deny=(*rescue.deny, policy.UPDATE_ADDON))
    context = rescue.open(ClusterRef(name, "", ""), Dialect.JSON)
    context.connection.grace = grace or context.connection.grace
    offers = Offers(context.connection.aws)
    found = examine(context.connection, offers)
    stuck = replace_node.candidates(found.cluster)
    if not rescue.dry_run and (targets := _targets(context, found.cluster)):
        rescue.console.show(found.report.findings)
        confirm(f"Repair {', '.join(targets)} in {found.cluster.arn}?")
    # Nodes come first: with them back, an add-on may need nothing.
    left = _replace_nodes(context) if stuck else []
    approved = _patients(found.cluster).keys()
    restored = [each.addon for each in context.repairer.run(restore_workloads.propose(found.cluster))]
    if context.repairer.made:
        found = examine(context.connection, offers)
    if patients := dict.fromkeys([*restored, *(each for each in _patients(found.cluster) if each in approved)]):
        left += _settle(with_addons(context, (guarded(Addon(x, address=x)) for x in patients)), rescue.patience)
        found = found if rescue.dry_run else examine(context.connection, offers)
    lost = recreate_addon.unfinished(context.connection, found.cluster)
    return Healing(replace(found.report, findings=(*lost, *found.report.findings, *left)), lacks_access(found.report))


def _patients(cluster: Cluster) -> dict[str, list[Action]]:
    return {addon.name: actions for addon in cluster.addons if (actions := _possible(cluster, addon))}


def _targets(context: Context, cluster: Cluster) -> list[str]:
    names = [name for name, actions in _patients(cluster).items() if any(map(context.repairer.may, actions))]
    names += [x.addon for x in restore_workloads.propose(cluster) if context.repairer.may(x) and x.addon not in names]
    stuck = replace_node.candidates(cluster) if policy.REPLACE_NODE in context.spec.policy.allowed else ()
    return [*names, *(f"node {node.name} (by replacing it)" for node in stuck)]


def _possible(cluster: Cluster, addon: Addon) -> list[Action]:
    proposals = (add_tolerations.propose, restart_pods.propose, update_addon.propose, overwrite_conflicts.propose)
    actions = [action for propose in proposals for action in propose(cluster, addon)]
    if addon.status and (addon.status.phase.endswith("_FAILED") or health.pods_are_healthy(addon.status)):
        actions += update_addon.propose_again(cluster, addon)
    return [*actions, *recreate_addon.propose(cluster, addon, may_overwrite=False)]


def _replace_nodes(context: Context) -> list[Finding]:
    replacer = replace_node.Replacer(context.connection, context.repairer, context.console.say)
    readings = context.readings(planned=False)
    while replacer.step(next(readings)):
        pass
    if not replacer.obstacles:
        return []
    message, fix = "Not every stuck node can be replaced.", "clear what is named above, then run heal again"
    return [
        Finding("repair-exhausted", Severity.WARNING, context.connection.name, message, tuple(replacer.obstacles), fix)
    ]


def _settle(context: Context, patience: timedelta) -> list[Finding]:
    outcome = Settler(context, patience).run()
    # A driver that has been restarted is healthy before it has removed its taint.
    restarted = {action.addon for action in context.repairer.made if action.repair == policy.RESTART_PODS}
    cluster, readings, deadline = outcome.cluster, context.readings(planned=False), context.clock.now() + patience
    while restarted & stuck_nodes.awaiting_drivers(cluster).keys() and context.clock.now() < deadline:
        cluster = next(readings)
    left = [each for each in outcome.findings if each.rule.startswith("repair-")]
    return [*left, *_changes_for_code(context, outcome.cluster)]


def _changes_for_code(context: Context, cluster: Cluster) -> list[Finding]:
    return [
        advice.updated_outside_code(cluster, addon, action.after)
        for action in context.repairer.made
        if action.repair in (policy.UPDATE_ADDON, policy.RECREATE_ADDON) and action.after
        if (addon := cluster.addon(action.addon))
    ]
