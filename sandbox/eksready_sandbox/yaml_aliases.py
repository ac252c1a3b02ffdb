"""A limit on YAML's aliases, a few lines of which can stand for gigabytes."""

import math

import yaml

_MOST_ADDED = 4 * 2**20


def limited(text: str) -> str:
    """The same text. Raises `yaml.YAMLError` if it is not YAML, or if its aliases add more than 4 MiB to it."""
    anchors: dict[str | None, float] = {}
    opened: list[tuple[str | None, float]] = []
    size = 0.0
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, math.inf)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) or 1
            size += anchors[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        if size > len(text) + _MOST_ADDED:
            raise yaml.YAMLError("its aliases stand for too much")
    return text
