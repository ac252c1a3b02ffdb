"""Reads YAML as the values that JSON can hold, with a limit on what its aliases stand for."""

import json
import math

import yaml

# A few lines of nested aliases can stand for gigabytes.
MOST_GROWTH = 100
MOST_ADDED = 2**20


class _TooLargeError(Exception):
    pass


def parse(text: str) -> object:
    """Raises ValueError with the reason, which never quotes the text: that may hold secrets."""
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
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
