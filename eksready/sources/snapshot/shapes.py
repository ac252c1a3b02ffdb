"""The language of the lists that say what goes into a snapshot. A field that no shape names is left out.

A shape that meets a list applies to each of its items.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import field
from enum import Enum, auto
from typing import Any, TypeAlias

from eksready.frozen import frozen

Withhold = Callable[[object], str]
"""Gives the word that stands for a value. Equal values get the same word."""


class Leaf(Enum):
    PUBLIC = auto()
    """A number, a switch, a version, or a word that AWS or Kubernetes chose."""
    TIME = auto()
    """One that botocore gives as a ``datetime``."""
    NAME = auto()
    """A name, an ID or an address, which ``--anonymize`` replaces."""
    MESSAGE = auto()
    """A sentence. It loses any value of its object's that it quotes, and ``--anonymize`` replaces the names in it."""
    LABELS = auto()
    """Only those stay that are well known, or that a selector in the snapshot names."""
    TEMPLATE_LABELS = auto()
    """As ``LABELS``, but the others keep their keys, since a plan may come to select by one."""
    SELECTOR = auto()
    """Labels that select pods."""
    SELECTOR_KEY = auto()
    TREE = auto()
    """Any JSON, all of it names. It is only for what has been reduced, and for our own requests."""


@frozen
class Keyed:
    """A mapping whose keys are names. ``fixed`` has the keys that have a shape of their own."""

    values: "Shape"
    fixed: Mapping[str, "Shape"] = field(default_factory=dict)


@frozen
class Reduced:
    """What ``reduce`` makes of a value takes its place when the snapshot is taken. For None, it is left out."""

    reduce: Callable[[Any, Withhold], Any]
    shape: "Shape"


@frozen
class Encoded:
    """JSON in a string."""

    shape: "Shape"


Shape: TypeAlias = Leaf | Keyed | Reduced | Encoded | Mapping[str, "Shape"]

PUBLIC, TIME, NAME, MESSAGE = Leaf.PUBLIC, Leaf.TIME, Leaf.NAME, Leaf.MESSAGE


def each(shape: Shape, names: str) -> dict[str, Shape]:
    """The same shape for some fields, which have spaces between them."""
    return dict.fromkeys(names.split(), shape)


def rewritten(shape: Shape, value: Any, change: Callable[[Leaf, str], Any]) -> Any:
    """A copy of what a snapshot holds, with each string changed. A key that is a name counts as one."""
    if isinstance(value, list | tuple):
        return [rewritten(shape, item, change) for item in value]
    if isinstance(shape, Reduced):
        return rewritten(shape.shape, value, change)
    if isinstance(value, str):
        if isinstance(shape, Encoded):
            return json.dumps(rewritten(shape.shape, json.loads(value), change))
        return change(shape if isinstance(shape, Leaf) else NAME, value)
    if not isinstance(value, dict):
        return value
    if isinstance(shape, dict):
        return {key: rewritten(shape[key], below, change) for key, below in value.items() if key in shape}
    keyed = shape if isinstance(shape, Keyed) else _NAMES
    return {change(NAME, key): rewritten(keyed.fixed.get(key, keyed.values), x, change) for key, x in value.items()}


_NAMES = Keyed(Leaf.TREE)
