"""Reads YAML as the values that JSON can hold, with a limit on what its aliases stand for."""

import json
import math
import re

import yaml
from yaml.composer import Composer

# A few lines of nested aliases can stand for gigabytes.
MOST_GROWTH = 100
MOST_ADDED = 2**20

# Go has no numbers in base 60 and no tag for `=`, and Helm keeps a date as it is written.
_OTHERWISE_IN_GO = re.compile(
    r"(?P<bool>[yYnN])|(?P<float>[-+]?\d+(?:\.\d*)?[eE][-+]?\d\d?)"
    r"|(?P<str>=|[-+]?\d[\d_]*:[\d_:.]+|\d{4}-\d\d?-\d\d?.*)",
    re.ASCII | re.DOTALL,
)


class _TooLargeError(Exception):
    pass


class _HelmLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads as Go's library does. That is a port of libyaml, which takes tabs where PyYAML's own scanner does not."""

    def resolve(self, kind: type[yaml.Node], value: str, implicit: tuple[bool, bool]) -> str:
        if kind is yaml.ScalarNode and implicit[0] and (found := _OTHERWISE_IN_GO.fullmatch(value)):
            return f"tag:yaml.org,2002:{found.lastgroup}"
        return str(super().resolve(kind, value, implicit))

    bool_values = yaml.SafeLoader.bool_values | {"y": True, "n": False}

    def first_node(self) -> yaml.Node | None:
        """Composed in Python, where nesting that is too deep raises an error and does not end the process."""
        composer = Composer()
        for name in ("check_event", "peek_event", "get_event", "resolve", "descend_resolver", "ascend_resolver"):
            setattr(composer, name, getattr(self, name))
        return composer.get_node() if composer.check_node() else None


def parse(text: str, *, as_helm: bool = False) -> object:
    """Raises ValueError with the reason, which never quotes the text: that may hold secrets.

    Helm's provider reads the first document of a text, and ignores the rest.
    """
    try:
        loader = _HelmLoader(text) if as_helm else yaml.SafeLoader(text)
        root = loader.first_node() if isinstance(loader, _HelmLoader) else loader.get_single_node()
        if root is None:
            return None
        # Measured before anything is built, since merge keys are expanded while building.
        if _size(root, {}) > min(MOST_GROWTH * len(text), len(text) + MOST_ADDED):
            raise _TooLargeError
        # The round trip turns YAML's dates and non-string keys into what JSON can hold.
        return json.loads(json.dumps(loader.construct_document(root), default=str))
    except _TooLargeError:
        raise ValueError(
            f"its YAML aliases expand it past the limit of {MOST_GROWTH} times its length, "
            f"or {MOST_ADDED >> 20} MiB more"
        ) from None
    # PyYAML lets the last three out for a value that does not suit its tag, such as `!!bool maybe`.
    except (yaml.YAMLError, RecursionError, TypeError, ValueError, AttributeError, LookupError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1}, column {mark.column + 1})" if mark else ""
        raise ValueError(f"it is neither JSON nor YAML{where}") from None


def _size(node: yaml.Node, sizes: dict[yaml.Node, float]) -> float:
    """About as many characters as it would take to write out with no alias."""
    if isinstance(node, yaml.ScalarNode):
        return len(node.value) or 1
    if node not in sizes:
        sizes[node] = math.inf  # For an alias inside its own anchor.
        parts = [x for pair in node.value for x in pair] if isinstance(node, yaml.MappingNode) else node.value
        sizes[node] = 1.0 + sum(_size(each, sizes) for each in parts)
    return sizes[node]
