"""Cuts replies down to their shapes. All that a snapshot holds of AWS or Kubernetes has come through here."""

import json
import re
import threading
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from typing import Any

from eksready.model.configuration import WITHHELD_PREFIX
from eksready.sources.live import redaction
from eksready.sources.snapshot.shapes import Encoded, Keyed, Leaf, Reduced, Shape

Secrets = Callable[[], Iterable[str]]
"""Gives the values that an object's messages may quote. Few objects have a message, so few are asked."""

_SCALARS = (str, int, float)
_WELL_KNOWN_LABEL = re.compile(
    r"app|k8s-app|chart|release|component|pod-template-hash|controller-revision-hash|helm\.sh/chart"
    r"|app\.kubernetes\.io/(name|instance|component|managed-by)|eks\.amazonaws\.com/[\w-]+"
)
# A shorter value could be part of any word, so it is looked for only between quotes.
_LONG_VALUE, _SHORTEST_VALUE = 8, 3


class Sieve:
    """Threads may share it. Labels and messages are not safe to keep until ``finish`` has been called."""

    def __init__(self) -> None:
        self._words: dict[str, str] = {}
        self._numbering = threading.Lock()
        self._selected: set[str] = set()
        self._labels: list[dict[str, str]] = []
        self._messages: list[tuple[dict[str, Any], str, Secrets]] = []

    def kept(self, shape: Shape, value: Any, secrets: Secrets = tuple) -> Any:
        """None if nothing of it is kept."""
        if isinstance(shape, Reduced):
            return self.kept(shape.shape, shape.reduce(value, self.withhold), secrets)
        if isinstance(value, list | tuple):
            return [x for each in value if (x := self.kept(shape, each, secrets)) is not None]
        if isinstance(shape, Leaf):
            return self._leaf(shape, value)
        if isinstance(shape, Encoded):
            return None if value is None else json.dumps(self.kept(shape.shape, value))
        if not isinstance(value, dict):
            return value if value == "*" else None  # As a policy's principal can be.
        if isinstance(shape, Keyed):
            return {key: self.kept(shape.fixed.get(key, shape.values), each) for key, each in value.items()}
        found: dict[str, Any] = {}
        for key, each in value.items():
            if key in shape and each is not None and (below := self.kept(shape[key], each, secrets)) is not None:
                found[key] = below
                if shape[key] is Leaf.MESSAGE:
                    self._messages.append((found, key, secrets))
        return found

    def _leaf(self, leaf: Leaf, value: Any) -> Any:
        if isinstance(value, _SCALARS):
            if leaf is Leaf.SELECTOR_KEY:
                self._selected.add(str(value))
            return value
        if isinstance(value, datetime):
            return value.isoformat()
        if leaf is Leaf.TREE:
            return value
        if not isinstance(value, dict) or leaf not in (Leaf.LABELS, Leaf.SELECTOR):
            return None
        labels = {key: each for key, each in value.items() if isinstance(each, str)}
        if leaf is Leaf.SELECTOR:
            self._selected.update(labels)
        else:
            self._labels.append(labels)
        return labels

    def withhold(self, value: object) -> str:
        with self._numbering:
            return self._words.setdefault(str(value), f"{WITHHELD_PREFIX}{len(self._words) + 1}")

    def finish(self) -> None:
        """Changes what ``kept`` has returned. A selector, or a value that a message quotes, may be read after it."""
        is_needed = cache(lambda key: key in self._selected or bool(_WELL_KNOWN_LABEL.fullmatch(key)))
        for labels in self._labels:
            for key in [each for each in labels if not is_needed(each)]:
                del labels[key]
        cleaned = cache(_without)
        for holder, key, secrets in self._messages:
            holder[key] = cleaned(frozenset(secrets()), str(holder[key]))


def _without(secrets: frozenset[str], message: str) -> str:
    for short in (each for each in secrets if _SHORTEST_VALUE <= len(each) < _LONG_VALUE):
        message = re.sub(rf"(?<=[\"'`]){re.escape(short)}(?=\\*[\"'`])", "(withheld)", message)
    return redaction.outside_conflicts([each for each in secrets if len(each) >= _LONG_VALUE], message)
