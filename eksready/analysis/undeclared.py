"""Values that an add-on has in EKS and not in the code, which the first values that synth derives would erase."""

from collections.abc import Mapping
from typing import Any

from eksready.model.addons import Addon
from eksready.model.configuration import Path, leaves
from eksready.model.guard_input import GuardedAddon
from eksready.model.unknown import known_or

_DERIVED_KEYS = frozenset({"tolerations", "nodeSelector", "computeType"})


def about_to_be_erased(guarded: GuardedAddon, addon: Addon) -> list[str]:
    """The paths of those values. Once EKS has any derived value, Terraform owns them all, and the code is right."""
    derived = _values(guarded.derived)
    live = _values(known_or(addon.status.configuration, {})) if addon.status else {}
    if not derived or any(live.get(path) == value for path, value in derived.items()):
        return []
    return sorted(".".join(path) for path in live.keys() - derived.keys() if _DERIVED_KEYS.isdisjoint(path))


def _values(configuration: Mapping[str, Any]) -> dict[Path, Any]:
    return {path: value for path, value in leaves(configuration) if value != {}}
