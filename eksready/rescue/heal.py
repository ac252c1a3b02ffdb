"""Diagnoses a cluster, whatever made it, and makes the repairs that are allowed."""

from collections.abc import Callable
from dataclasses import replace

from eksready import live, rules
from eksready.analysis import health
from eksready.guard import advice
from eksready.guard.context import Context
from eksready.guard.settling import Settler
from eksready.model import policy
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, Report
from eksready.repairs import add_tolerations, overwrite_conflicts, restart_pods, update_addon
from eksready.repairs.action import Action
from eksready.rescue.options import Rescue, guarded, with_addons
from eksready.terraform.state import ClusterRef


def heal(rescue: Rescue, name: str, confirm: Callable[[str], None]) -> Report:
    """Returns what is left to do. ``confirm`` is asked before the first change, and raises to refuse."""
    if policy.UPDATE_ADDON not in rescue.allow:
        # A Terraform that is waiting on the add-on somewhere would see UPDATING, and taint it.
        rescue = replace(rescue, deny=(*rescue.deny, policy.UPDATE_ADDON))
    context = rescue.open(ClusterRef(name, "", ""), Dialect.JSON)
    cluster = live.read_cluster(context.connection)
    report = rules.evaluate(cluster)
    patients = {addon.name: actions for addon in cluster.addons if (actions := _possible(cluster, addon))}
    if not patients:
        return report
    if not rescue.dry_run and any(context.repairer.may(each) for actions in patients.values() for each in actions):
        rescue.console.show(report.findings)
        confirm(f"Repair {', '.join(patients)} in {cluster.arn}?")
    context = with_addons(context, (guarded(Addon(each, address=each)) for each in patients))
    outcome = Settler(context, rescue.patience).run()
    if not rescue.dry_run:
        report = rules.evaluate(live.read_cluster(context.connection))
    left = [each for each in outcome.findings if each.rule.startswith("repair-")]
    return replace(report, findings=(*report.findings, *left, *_changes_for_code(context, outcome.cluster)))


def _possible(cluster: Cluster, addon: Addon) -> list[Action]:
    proposals = (add_tolerations.propose, restart_pods.propose, update_addon.propose, overwrite_conflicts.propose)
    actions = [action for propose in proposals for action in propose(cluster, addon)]
    if addon.state and (addon.state.status.endswith("_FAILED") or health.pods_are_healthy(addon.state)):
        actions += update_addon.propose_again(cluster, addon)
    return actions


def _changes_for_code(context: Context, cluster: Cluster) -> list[Finding]:
    return [
        advice.updated_outside_code(cluster, addon, action.after)
        for action in context.repairer.made
        if action.repair in (policy.UPDATE_ADDON, policy.RECREATE_ADDON) and action.after
        if (addon := cluster.addon(action.addon))
    ]
