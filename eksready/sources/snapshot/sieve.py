"""Cuts replies down to their shapes. All that a snapshot holds of AWS or Kubernetes has come through here."""

import json
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from eksready.model.configuration import WITHHELD_PREFIX
from eksready.sources.snapshot import messages
from eksready.sources.snapshot.shapes import Encoded, Keyed, Leaf, Reduced, Shape

Secrets = Callable[[], Iterable[str]]
"""Gives the values that an object's messages may quote. Few objects have a message, so few are asked."""

_SCALARS = (str, int, float)
_WELL_KNOWN_LABEL = re.compile(
    r"app|k8s-app|chart|release|component|pod-template-hash|controller-revision-hash|helm\.sh/chart"
    r"|app\.kubernetes\.io/(name|instance|component|managed-by)|eks\.amazonaws\.com/[\w-]+"
)


class Sieve:
    """Threads may share it. Labels and messages are not safe to keep until ``finish`` has been called."""

    def __init__(self) -> None:
        self._words: dict[str, str] = {}
        self._numbering = threading.Lock()
        self._selected: set[str] = set()
        self._labels: list[tuple[Leaf, dict[str, str]]] = []
        self._messages: list[tuple[dict[str, Any], str, Secrets]] = []

    def kept(self, shape: Shape, value: Any, secrets: Secrets = tuple) -> Any:
        """None if nothing of it is kept."""
        if isinstance(shape, Reduced):
            return self.kept(shape.shape, shape.reduce(value, self.withhold), secrets)
        if isinstance(shape, Encoded):
            return None if value is None else json.dumps(self.kept(shape.shape, value))
        if isinstance(value, list | tuple):
            return [x for each in value if (x := self.kept(shape, each, secrets)) is not None]
        if isinstance(shape, Leaf):
            return self._leaf(shape, value)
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
            return value.astimezone(UTC).isoformat()  # botocore's has the user's time zone.
        if leaf is Leaf.TREE:
            return value
        if not isinstance(value, dict) or leaf not in (Leaf.LABELS, Leaf.TEMPLATE_LABELS, Leaf.SELECTOR):
            return None
        labels = {key: each for key, each in value.items() if isinstance(each, str)}
        if leaf is Leaf.SELECTOR:
            self._selected.update(labels)
        else:
            self._labels.append((leaf, labels))
        return labels

    def withhold(self, value: object) -> str:
        with self._numbering:
            return self._words.setdefault(str(value), f"{WITHHELD_PREFIX}{len(self._words) + 1}")

    def finish(self) -> None:
        """Changes what ``kept`` has returned. A selector, or a value that a message quotes, may be read after it."""
        is_needed = cache(lambda key: key in self._selected or bool(_WELL_KNOWN_LABEL.fullmatch(key)))
        for leaf, labels in self._labels:
            for key in [each for each in labels if not is_needed(each)]:
                value = labels.pop(key)
                if leaf is Leaf.TEMPLATE_LABELS:
                    labels[key] = self.withhold(value)
        # Thousands of pods can have one message, and most of their values in common.
        quotable: dict[str, set[str]] = defaultdict(set)
        for holder, key, secrets in self._messages:
            quotable[str(holder[key])].update(secrets())
        cleaned = {message: messages.without(values, message) for message, values in quotable.items()}
        for holder, key, _ in self._messages:
            holder[key] = cleaned[str(holder[key])]
