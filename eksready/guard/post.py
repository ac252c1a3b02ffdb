"""After Terraform is done with a wave: confirm its health, and make repairs last."""

from datetime import timedelta

from eksready.analysis import health
from eksready.clients.kubernetes import KubernetesError
from eksready.clock import format_duration
from eksready.errors import EksreadyError
from eksready.guard import advice
from eksready.guard.context import CONFIRMATION, Context
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.repairs import add_tolerations, restart_pods, update_addon

_HEALTHY_READINGS = 2


def run(context: Context) -> None:
    """Returns when every add-on of the wave has stayed healthy, and raises otherwise."""
    started, failing_since, healthy_readings = context.clock.now(), None, 0
    repair_budget = max(each.deadlines.repair for each in context.spec.addons)
    patience = max(each.deadlines.repair + each.deadlines.health_lag for each in context.spec.addons)
    for cluster in context.readings(planned=False):
        now, wave = context.clock.now(), context.wave(cluster)
        updating = context.repairer.updating()
        ill = [each for each in wave if not (each.state and health.is_serving(each.state)) or each.name in updating]
        report = context.judge(cluster, ill)
        context.console.show(report.findings)
        repairable = [addon for addon in wave if addon.name not in updating and now - started <= repair_budget]
        repairing = [addon for addon in repairable if _repair(context, cluster, addon)]
        healthy_readings = 0 if ill or repairing else healthy_readings + 1
        if healthy_readings >= _HEALTHY_READINGS or not context.enforcing:
            _conclude(context, cluster)
            return
        # Crashing pods get the whole budget to come up. A cause that we can name will not pass by itself.
        named = any(each.rule != "addon-unhealthy" for each in report.errors)
        final = any(each.state is None or each.state.status.endswith("_FAILED") for each in ill)
        stuck = named or final or (bool(report.errors) and now - started > repair_budget)
        failing_since = (failing_since or now) if stuck and not repairing and not updating else None
        if ill and (now - started > patience or now - (failing_since or now) >= CONFIRMATION):
            _conclude(context, cluster)
            raise EksreadyError(_verdict(ill, now - started))


def _repair(context: Context, cluster: Cluster, addon: Addon) -> bool:
    """Whether a repair was made, or is still to be tried."""
    repairer = context.repairer
    updates = list(update_addon.propose(cluster, addon))
    if repairer.run(updates):
        return True
    # The configuration is Terraform's, or EKS refuses an update for now.
    direct = [*add_tolerations.propose(cluster, addon), *restart_pods.propose(cluster, addon)]
    for action in filter(repairer.is_looping, direct):
        context.console.show(
            [advice.patch_reverted(cluster, addon, action, update_addon.needed_change(cluster, addon))]
        )
    return bool(repairer.run(direct)) or any(map(repairer.may, (*updates, *direct)))


def _conclude(context: Context, cluster: Cluster) -> None:
    for addon in context.wave(cluster):
        if add_tolerations.patched_workloads(addon):
            context.console.show([advice.patch_not_in_code(cluster, addon, update_addon.needed_change(cluster, addon))])
            try:
                if context.enforcing:
                    add_tolerations.release(context.connection, addon)
            except KubernetesError as error:
                context.console.say(f"the next update of {addon.name} may conflict with the patch: {error}")
    context.console.say(", ".join(f"{addon.name} is {_status(addon)}" for addon in context.wave(cluster)))


def _status(addon: Addon) -> str:
    return addon.state.status if addon.state else "missing"


def _verdict(ill: list[Addon], waited: timedelta) -> str:
    states = ", ".join(f"{addon.name} ({_status(addon)})" for addon in ill)
    return f"Not healthy after {format_duration(waited)}: {states}. The next deploy checks again."
