"""The guard's step after Terraform is done with a wave: it confirms its health, and makes repairs last."""

from eksready.errors import EksreadyError
from eksready.model.guard_input import GuardInput
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal


def run(live: LiveCluster, wave: GuardInput) -> None:
    """Returns when every add-on and release of the wave has stayed healthy, and raises otherwise."""
    if failure := live.driver(Goal.HEALTHY, wave.addons, releases=wave.releases).run().failure:
        raise EksreadyError(f"{failure} The next deploy checks again.")
