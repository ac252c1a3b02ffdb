"""AWS replies and Kubernetes objects are handled as the JSON that they are."""

from typing import Any

Json = dict[str, Any]


def dig(document: Any, *path: str, default: Any = None) -> Any:
    """The value at a path of keys, or the default if any is missing."""
    for key in path:
        if not isinstance(document, dict) or document.get(key) is None:
            return default
        document = document[key]
    return document


def without_none(document: Json) -> Json:
    """A copy without the keys whose value is None."""
    return {key: value for key, value in document.items() if value is not None}
