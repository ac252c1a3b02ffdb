"""An add-on's ``configuration_values``, as nested mappings."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

Path = tuple[str, ...]

LATE = "(known after apply)"
"""Stands for one value in a configuration of which the rest is known. It is never one that a rule reads."""

WITHHELD_PREFIX = "withheld-"
"""With a number after it, it stands for a value that a snapshot does not hold."""


def is_withheld(value: object) -> bool:
    return isinstance(value, str) and WITHHELD_PREFIX in value


def parse(text: str, *, as_helm: bool = False) -> Mapping[str, Any]:
    """Reads JSON or YAML, as EKS does or as Helm does. Raises ValueError with the reason otherwise."""
    try:
        values = json.loads(text or "{}")
    except (ValueError, RecursionError):
        from eksready.model import yaml_text  # Deferred: most values are JSON, and importing PyYAML is slow.

        values = yaml_text.parse(text, as_helm=as_helm)
    if values is None:
        return {}
    if not isinstance(values, dict):
        raise ValueError(f"it must be a mapping, not a {type(values).__name__}")
    return values


def canonical(values: Mapping[str, Any]) -> str:
    """One spelling for each value, since the provider compares the text."""
    return json.dumps(values, sort_keys=True, separators=(",", ":"), allow_nan=False)


def lookup(values: Mapping[str, Any], path: Path) -> Any:
    """The value at ``path``, or None."""
    current: Any = values
    for key in path:
        current = current.get(key) if isinstance(current, Mapping) else None
    return current


def nest(path: Path, value: Any) -> dict[str, Any]:
    return {path[0]: nest(path[1:], value) if path[1:] else value}


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key. Anything else in ``changes``, a list included, replaces what was there."""
    merged = dict(base)
    for key, value in changes.items():
        below = merged.get(key)
        merged[key] = merge(below, value) if isinstance(below, Mapping) and isinstance(value, Mapping) else value
    return merged


def leaves(values: Mapping[str, Any], prefix: Path = ()) -> Iterator[tuple[Path, Any]]:
    """What a merge of these values replaces, each with its path."""
    for key, value in values.items():
        path = (*prefix, key)
        yield from leaves(value, path) if isinstance(value, Mapping) and value else [(path, value)]


def late_paths(value: Any, path: Path = ()) -> Iterator[Path]:
    """Where ``LATE`` stands. The items of a list have the list's path."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from late_paths(each, (*path, str(key)))
    elif isinstance(value, list):
        for each in value:
            yield from late_paths(each, path)
    elif value == LATE:
        yield path


def at_any_depth(values: Mapping[str, Any], key: str) -> list[Any]:
    """What this key has in the values, and in each mapping within them."""
    tables = [values]
    for table in tables:
        tables += [each for each in table.values() if isinstance(each, Mapping)]
    return [each[key] for each in tables if key in each]
