"""Checks on arguments, which say what is wrong, the value, and what to write."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

from eksready_cdktf.terraform import has_tokens

_LABEL_NAME = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"([a-z0-9]([a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_LABEL_NAME}"
# The kubelet may not set these on its own node, and exits if it is asked to.
_RESERVED_LABEL = r"(?!(node|kubelet)\.kubernetes\.io/)(.*\.)?(kubernetes\.io|k8s\.io|eks\.amazonaws\.com)/.*"


def matching(what: str, value: object, pattern: str, expected: str) -> str:
    """A token passes, since only Terraform will see its value."""
    if not isinstance(value, str) or not (has_tokens(value) or re.fullmatch(pattern, value)):
        raise ValueError(f"{what} is {value!r}. Write {expected}.")
    return value


def name(what: str, value: object, longest: int) -> str:
    pattern = rf"[0-9A-Za-z][A-Za-z0-9_-]{{0,{longest - 1}}}"
    return matching(what, value, pattern, f"up to {longest} letters, digits, - and _, starting with a letter or digit")


def child_name(what: str, value: object, longest: int) -> str:
    """A name that becomes part of a Terraform address."""
    if has_tokens(value):
        raise ValueError(f"{what} is a token. Write a plain name, since it is part of the Terraform address.")
    return name(what, value, longest)


def strings(what: str, values: object, example: str, at_least: int = 0) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Sequence) or not all(isinstance(x, str) for x in values):
        raise ValueError(f"{what} is {values!r}. Write a list of strings, such as {example}.")
    if len(values) < at_least and not has_tokens(values):
        raise ValueError(f"{what} is {values!r}. Write at least {at_least}, such as {example}.")
    return list(values)


def one_of(what: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        close = difflib.get_close_matches(str(value), list(choices), n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Write one of {', '.join(map(repr, choices))}."
        raise ValueError(f"{what} is {value!r}. {advice}")
    return value


def whole_number(what: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"{what} is {value!r}. Write a whole number from {least} to {most}.")
    return value


def label_key(what: str, value: object) -> str:
    return matching(what, value, _LABEL_KEY, "a Kubernetes label key, such as 'team' or 'example.com/team'")


def label_value(what: str, value: object) -> str:
    return matching(what, value, f"({_LABEL_NAME})?", "a string of up to 63 letters, digits, -, _ and .")


def node_labels(owner: str, labels: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(labels, Mapping | None):
        raise ValueError(f"{owner}: labels is {labels!r}. Write a mapping, such as {{'team': 'web'}}.")
    for key, value in (labels or {}).items():
        label_key(f"{owner}: a label's key", key)
        label_value(f"{owner}: the label {key}", value)
        if re.fullmatch(_RESERVED_LABEL, key):
            raise ValueError(f"{owner}: the label {key} is reserved, and nodes that claim it do not join. Rename it.")
    return dict(sorted((labels or {}).items()))
