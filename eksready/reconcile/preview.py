"""What a run would do to a cluster, in words, for the question that comes before the first change."""

from eksready.analysis import health
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.repairs import registry
from eksready.repairs.action import Action
from eksready.repairs.repair import ExistingAddon, Tier


def possible(cluster: Cluster, addon: Addon, allowed: frozenset[str]) -> list[Action]:
    """Every action that a repair has for the add-on as it stands, allowed or not, in the order of their trying."""
    stalled = addon.status is not None and health.pods_are_healthy(addon.status)
    return registry.actions(ExistingAddon(cluster, addon, stalled, allowed=allowed))


def described(actions: list[Action], allowed: frozenset[str]) -> list[str]:
    """A line for each of one add-on's actions that is allowed."""
    chosen = [each for each in actions if each.repair in allowed]
    direct = (Tier.WORKLOAD, Tier.PODS)

    def follows(action: Action) -> bool:
        first, tier = registry.of(chosen[0]).tier, registry.of(action).tier
        return tier is not first and not (first in direct and tier in direct)

    return [f"{'if that is not enough, ' if follows(x) else ''}{x.target}: {x.summary} ({x.repair})" for x in chosen]
