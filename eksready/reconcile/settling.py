"""Repairs add-ons that Terraform is not waiting on, until they stay healthy or nothing more can be done."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from eksready.analysis import health
from eksready.clients.kubernetes import KubernetesError
from eksready.model import policy
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report
from eksready.reconcile import advice
from eksready.reconcile.context import CONFIRMATION, Context
from eksready.repairs import add_tolerations, overwrite_conflicts, recreate_addon, restart_pods, update_addon
from eksready.repairs.action import Action

USUAL_LAG = timedelta(minutes=1)
"""How long a status may trail healthy pods before we try something else."""

_HEALTHY_READINGS = 2
_UNHEALTHY = "addon-unhealthy"


@dataclass(frozen=True)
class Outcome:
    cluster: Cluster
    ill: list[Addon]
    findings: list[Finding]
    """The causes of what is still ill, and what the user has to do."""
    waited: timedelta


@dataclass
class _Case:
    """What we remember of one add-on."""

    stalled_since: datetime | None = None
    """Since when its pods have been healthy, or patched, under a status that is not ACTIVE."""
    asked_again: bool = False
    dead_end: Finding | None = None


@dataclass
class Settler:
    context: Context
    patience: timedelta | None = None
    """How long to wait for EKS to accept a patch when it cannot be updated. Default: the add-on's health lag."""
    from_code: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By add-on, values in an approved plan that let its pods run. They serve where EKS refuses every update."""
    _cases: dict[str, _Case] = field(default_factory=dict)

    def run(self) -> Outcome:
        context = self.context
        started, failing_since, healthy_readings = context.clock.now(), None, 0
        repair_budget = max(each.deadlines.repair for each in context.spec.addons)
        limit = max(each.deadlines.repair + each.deadlines.health_lag for each in context.spec.addons)
        readings = context.readings(planned=False)
        while True:
            cluster, updating = next(readings), context.repairer.updating()
            now, wave = context.clock.now(), context.wave(cluster)
            ill = [x for x in wave if not (x.status and health.is_serving(x.status)) or x.name in updating]
            context.console.show(context.judge(cluster, ill).findings)
            idle = [addon for addon in wave if addon.name not in updating]
            # Making a patch last is not limited by the budget: EKS's lag may have used that up.
            repairable = [addon for addon in idle if now - started <= repair_budget or addon not in ill]
            repairing = [addon for addon in repairable if self._repair(cluster, addon, now)]
            healthy_readings = 0 if ill or repairing else healthy_readings + 1
            # One add-on's dead end is no reason to abandon another that is on its way.
            stuck = ill and all(self._is_stuck(cluster, each, now - started > repair_budget) for each in ill)
            failing_since = (failing_since or now) if stuck and not repairing and not updating else None
            gave_up = now - started > limit or now - (failing_since or now) >= CONFIRMATION
            if healthy_readings >= _HEALTHY_READINGS or gave_up or not context.enforcing:
                findings = [*context.judge(cluster, ill).findings, *self._conclude(cluster, ill)]
                context.console.show(findings)
                return Outcome(cluster, ill, [*map(context.console.secrets.finding, findings)], now - started)

    def _is_stuck(self, cluster: Cluster, addon: Addon, budget_is_spent: bool) -> bool:
        if addon.status is None or addon.status.phase.endswith("_FAILED") or self._case(addon).dead_end:
            return True
        if (
            addon.status.phase == "UPDATING"
            and not budget_is_spent
            and add_tolerations.update_will_help(cluster, addon)
        ):
            return False
        return is_hopeless(self.context.judge(cluster, [addon]), overdue=budget_is_spent)

    def _case(self, addon: Addon) -> _Case:
        return self._cases.setdefault(addon.name, _Case())

    def _repair(self, cluster: Cluster, addon: Addon, now: datetime) -> bool:
        """Tries the gentlest repair that may work. Returns whether one was made, or is still to be tried."""
        state, case, repairer = addon.status, self._case(addon), self.context.repairer
        case.dead_end = None
        if state is None:
            return False
        patched = bool(update_addon.live_on_a_patch(cluster, addon))
        stalled = state.phase != "ACTIVE" and (patched or health.pods_are_healthy(state))
        case.stalled_since = (case.stalled_since or now) if stalled else None
        stalled_for = now - (case.stalled_since or now)
        failed = state.phase.endswith("_FAILED")

        updates = [*overwrite_conflicts.propose(cluster, addon)] or [*update_addon.propose(cluster, addon)]
        if not updates and not case.asked_again and (failed or stalled_for > min(self._patience(addon), USUAL_LAG)):
            updates = [*update_addon.propose_again(cluster, addon)]
        if repairer.run(updates):
            case.asked_again |= not updates[0].after
            case.stalled_since = None
            return True
        # The configuration is Terraform's, or EKS refuses an update for now.
        direct = [*add_tolerations.propose(cluster, addon), *restart_pods.propose(cluster, addon)]
        if repairer.run(direct) or self._any_left(updates, direct):
            return True
        looping = next(filter(repairer.is_looping, direct), None)
        if not (failed or looping or (patched and stalled and stalled_for > self._patience(addon))):
            return False
        may_overwrite = policy.OVERWRITE_CONFLICTS in self.context.spec.policy.allowed
        from_code = self.from_code.get(addon.name)
        last_resort = [*recreate_addon.propose(cluster, addon, may_overwrite=may_overwrite, from_code=from_code)]
        if repairer.run(last_resort) or self._any_left(last_resort):
            case.stalled_since = None
            return True
        forbidden = [each for each in (*updates, *last_resort) if each.repair not in self.context.spec.policy.allowed]
        case.dead_end = advice.dead_end(cluster, addon, looping, forbidden[0].repair if forbidden else "")
        return False

    def _any_left(self, *actions: Iterable[Action]) -> bool:
        return any(self.context.repairer.may(action) for group in actions for action in group)

    def _patience(self, addon: Addon) -> timedelta:
        guarded = self.context.spec.guarded(addon.name)
        return self.patience or (guarded.deadlines.health_lag if guarded else USUAL_LAG)

    def _conclude(self, cluster: Cluster, ill: list[Addon]) -> list[Finding]:
        context, findings = self.context, []
        for addon in context.wave(cluster):
            if addon in ill and (dead_end := self._case(addon).dead_end):
                findings.append(dead_end)
            elif update_addon.live_on_a_patch(cluster, addon):
                findings.append(advice.patch_not_in_code(cluster, addon))
            try:
                if context.enforcing:
                    add_tolerations.release(context.connection, addon)
            except KubernetesError as error:
                context.console.say(f"the next update of {addon.name} may conflict with the patch: {error}")
        return findings


def is_hopeless(report: Report, *, overdue: bool) -> bool:
    """A cause that we can name will not pass by itself. Pods that merely fail get the whole repair budget."""
    if any(each.rule != _UNHEALTHY for each in report.errors):
        return True
    node_is_coming = any(each.rule == "addon-unschedulable" for each in report.findings)
    return overdue and bool(report.errors) and not node_is_coming


def statuses(addons: Iterable[Addon]) -> str:
    return ", ".join(f"{addon.name} is {addon.status.phase if addon.status else 'missing'}" for addon in addons)
