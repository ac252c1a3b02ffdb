"""A release's values: how Helm reads a ``set``, and how it lays values over a chart's defaults."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from eksready.model.configuration import LATE, merge

Key = tuple[str | int, ...]
"""A path into values. A number is an index in a list."""

_MOST_INDEX = 65536
_STEP = re.compile(r"((?:[^\\.\[=,]|\\.)+)((?:\[\d{1,9}])*)(\.|\Z)", re.DOTALL)
_INTEGER = re.compile(r"0|[-+]\d{1,18}|[1-9]\d{0,17}", re.ASCII)
_WORDS = {"true": True, "false": False, "null": None}
_LABELS = ("nodeSelector", "podLabels")
"""Their keys are the user's own, and findings quote them."""


def key_of(name: str) -> Key:
    """Reads a name such as ``a.b[0].c\\.d``. Raises ValueError for one that Helm refuses."""
    key: list[str | int] = []
    position = 0
    while step := _STEP.match(name, position):
        key += [_unescaped(step[1]), *map(int, re.findall(r"\d+", step[2]))]
        position = step.end()
        if not step[3] and all(isinstance(each, str) or each <= _MOST_INDEX for each in key):
            return tuple(key)
    raise ValueError


def name_of(key: Sequence[str | int]) -> str:
    """The name that ``key_of`` reads as this key."""
    steps = (f"[{x}]" if isinstance(x, int) else "." + re.sub(r"([\\.\[=,])", r"\\\1", x) for x in key)
    return "".join(steps).removeprefix(".")


def assignments(name: str, text: str, kind: str = "auto") -> list[tuple[Key, Any]]:
    """What ``--set NAME=TEXT`` assigns. A comma starts another assignment. Raises ValueError where Helm refuses it."""
    if kind == "literal":
        return [(key_of(name), text)]
    found: list[tuple[Key, Any]] = []
    while True:
        if listed := re.match(r"\{((?:[^\\}]|\\.)*)},?", text, re.DOTALL):
            items = re.findall(r"(?:\A|,)((?:[^\\,]|\\.)*)", listed[1], re.DOTALL)
            found.append((key_of(name), [_typed(each, kind) for each in items]))
            text = text[listed.end() :]
        elif not text.startswith("{") and (plain := re.match(r"((?:[^\\,]|\\.)*)(,|\Z)", text, re.DOTALL)):
            found.append((key_of(name), _typed(plain[1], kind)))
            text = text[plain.end() :]
        else:
            raise ValueError
        if not text:
            return found
        name, text = text.split("=", 1)


def _typed(text: str, kind: str) -> Any:
    text = _unescaped(text)
    if kind == "string":
        return text
    return int(text) if _INTEGER.fullmatch(text) else _WORDS.get(text.lower(), text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)


def assigned(values: Any, key: Key, value: Any) -> Any:
    """A copy with ``value`` at ``key``. An index changes one item of a list that the user's own values have."""
    if not key:
        return value
    if values == LATE:
        return LATE
    step = key[0]
    if isinstance(step, str):
        table = values if isinstance(values, Mapping) else {}
        return {**table, step: assigned(table.get(step), key[1:], value)}
    items = list(values) if isinstance(values, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = assigned(items[step], key[1:], value)
    return items


def layered(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """One document of ``values`` over the earlier ones. A mapping over what is not known may keep some of that."""
    merged = merge(base, changes)
    for key, value in changes.items():
        if isinstance(value, Mapping) and (below := base.get(key)):
            merged[key] = layered(below, value) if isinstance(below, Mapping) else LATE if below == LATE else value
    return merged


def over_defaults(defaults: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """What a chart's templates see: mappings merge, a list replaces, and null takes a key out."""
    merged = dict(defaults)
    for key, value in values.items():
        below = merged.pop(key, None)
        if isinstance(value, Mapping):
            merged[key] = over_defaults(below if isinstance(below, Mapping) else {}, value)
        elif value is not None:
            merged[key] = value
    return merged


def masked(value: Any) -> Any:
    """Its keys and its switches, with ``LATE`` for each text and number, any of which may be the secret."""
    if isinstance(value, Mapping):
        return {key: LATE if key in _LABELS and each else masked(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(masked, value))
    return value if isinstance(value, bool | None) else LATE
