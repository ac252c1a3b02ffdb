"""The guard's step before a wave is created or changed. What it stops, it stops with nothing tainted."""

from eksready.commands.guard import edits, requests
from eksready.errors import EksreadyError
from eksready.model.guard_input import GuardInput
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.repairs import registry
from eksready.repairs.repair import NewAddon
from eksready.sources.live import associations


def run(live: LiveCluster, wave: GuardInput) -> None:
    """Returns when the wave may go ahead, and raises otherwise."""
    driver = live.driver(Goal.READY_TO_CREATE, wave.addons, releases=wave.releases)
    ending = driver.run()
    if ending.failure:
        raise _stop(live, wave, ending.failure)
    if refused := requests.refused_addon(live, wave, ending.cluster):
        raise _stop(live, wave, refused.message)
    try:
        edits.look_after(live, wave, ending.cluster)
    except edits.NoCopyError as error:
        raise _stop(live, wave, str(error)) from error
    for addon in ending.cluster.addons:
        if addon.status is None and wave.guarded(addon.name):
            left = associations.left_by(live.connection, addon) if live.owns_associations else ()
            driver.attempt(registry.actions(NewAddon(addon, tuple(left))))


def _stop(live: LiveCluster, wave: GuardInput, reason: str) -> EksreadyError:
    names = ", ".join((*(each.addon.name for each in wave.addons), *(each.release.name for each in wave.releases)))
    reason = live.console.secrets.text(reason)
    if wave.releases:
        return EksreadyError(f"{reason}\nStopped before creating or changing {names}, so Helm has not started.")
    return EksreadyError(f"{reason}\nStopped before creating or changing {names}, so no add-on is tainted.")
