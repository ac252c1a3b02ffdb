"""What a run would do to a cluster, in words, for the question that comes before the first change."""

from collections.abc import Callable, Iterable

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


def ask(
    confirm: Callable[[str], None], place: str, subjects: Iterable[list[Action]], allowed: frozenset[str]
) -> frozenset[str]:
    """Asks about each subject's allowed actions, if there are any. Returns what the user has consented to."""
    chosen = [[each for each in actions if each.repair in allowed] for actions in subjects]
    if lines := [line for actions in chosen for line in _described(actions)]:
        confirm("\n  ".join((f"In {place}, eksready will change:", *lines)))
    return frozenset(each.beneficiary for actions in chosen for each in actions)


def _described(chosen: list[Action]) -> list[str]:
    direct = (Tier.WORKLOAD, Tier.PODS)

    def follows(action: Action) -> bool:
        first, tier = registry.of(chosen[0]).tier, registry.of(action).tier
        return tier is not first and not (first in direct and tier in direct)

    return [f"{'if that is not enough, ' if follows(x) else ''}{x.target}: {x.summary} ({x.repair})" for x in chosen]
