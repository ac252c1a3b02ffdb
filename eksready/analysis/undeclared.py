"""Values that an add-on has in EKS and not in the code, which the first values that synth derives would erase."""

from collections.abc import Iterator, Mapping
from typing import Any

from eksready.model.addons import Addon
from eksready.model.configuration import Path
from eksready.model.guard_input import GuardedAddon
from eksready.model.unknown import known_or

_DERIVED_KEYS = frozenset({"tolerations", "nodeSelector", "computeType"})


def about_to_be_erased(guarded: GuardedAddon, addon: Addon) -> list[str]:
    """Their paths. Once EKS has any of the derived values, Terraform owns them all, and the code is the truth."""
    derived = dict(_leaves(guarded.derived))
    live = dict(_leaves(known_or(addon.status.configuration, {}))) if addon.status else {}
    if not derived or any(live.get(path) == value for path, value in derived.items()):
        return []
    return sorted(".".join(path) for path in live.keys() - derived.keys() if _DERIVED_KEYS.isdisjoint(path))


def _leaves(values: Mapping[str, Any], prefix: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, value in values.items():
        path = (*prefix, str(key))
        yield from _leaves(value, path) if isinstance(value, Mapping) else [(path, value)]
