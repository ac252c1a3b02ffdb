"""Checks on arguments, which say what is wrong, the value, and what to write."""

import difflib
import ipaddress
import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

from eksready.model.scheduling import LABEL_KEY, LABEL_VALUE
from eksready_cdktf.terraform import has_tokens, is_list_token, is_map_token, literal

_MOST_TAGS = 40  # Of AWS's 50, which leaves room for ours and for those that EKS adds.


class HasArn(Protocol):
    """A resource or data source, such as an ``IamRole`` or a ``KmsKey``."""

    @property
    def arn(self) -> str: ...


class HasId(Protocol):
    """A resource or data source, such as a ``SecurityGroup``."""

    @property
    def id(self) -> str: ...


def matching(what: str, value: object, pattern: str, expected: str) -> str:
    """A token passes, since only Terraform will see its value, unless the text around it would be an expression."""
    if not isinstance(value, str) or not (
        literal(value) == value if has_tokens(value) else re.fullmatch(pattern, value)
    ):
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


def number(what: str, value: Any, least: float, most: float) -> Any:
    """Like ``whole_number``, where the value or a bound may be a token."""
    if isinstance(value, float) and has_tokens(value):
        return value
    return whole_number(what, value, 0 if has_tokens(least) else int(least), int(most))


def flag(what: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{what} is {value!r}. Write True or False: synth has to know it.")
    return value


def switch(what: str, value: Any) -> Any:
    """Like ``flag``, where the value only goes to Terraform and so may be a token."""
    if not (isinstance(value, bool) or has_tokens(value)):
        raise ValueError(f"{what} is {value!r}. Write True or False.")
    return value


def arn(what: str, value: HasArn | str, service: str, resource: str, expected: str) -> str:
    """The ARN of an object, or one given as text, ready for Terraform."""
    pattern = rf"arn:[a-z-]+:{service}:[a-z0-9-]*:(\d{{12}}|aws):{resource}"
    return str(literal(matching(what, getattr(value, "arn", value), pattern, expected)))


def key_arn(what: str, value: HasArn | str) -> str:
    return arn(what, value, "kms", r"key/\S+", "a KmsKey, or a key's ARN (not an alias)")


def policy_arn(what: str, value: HasArn | str) -> str:
    return arn(what, value, "iam", r"policy/\S+", "an IamPolicy, or an ARN such as 'arn:aws:iam::aws:policy/Name'")


def items(what: str, values: Any, example: str) -> list[Any]:
    """A list whose length synth has to know, since each item becomes a resource."""
    if not isinstance(values, list | tuple):
        raise ValueError(f"{what} is {values!r}. Write a list, such as {example}.")
    if is_list_token(values):
        raise ValueError(f"{what} is a token for a whole list. Write a Python list, whose items may be tokens.")
    return list(values)


def network(what: str, value: object) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    try:
        if not isinstance(value, str) or not re.search(r"/\d+\Z", value):
            raise ValueError("it has no prefix length")
        return ipaddress.ip_network(value)
    except ValueError as error:
        raise ValueError(f"{what} is {value!r} ({error}). Write a range such as '10.0.0.0/16'.") from None


def mapping(what: str, value: Mapping[str, str] | None, example: str) -> dict[str, str]:
    if not isinstance(value, Mapping | None):
        raise ValueError(f"{what} is {value!r}. Write a mapping, such as {example}.")
    if is_map_token(value or {}):
        raise ValueError(f"{what} is a token for a whole map. Write a Python mapping, whose values may be tokens.")
    return dict(value or {})


def tags(owner: str, value: Mapping[str, str] | None) -> dict[str, str]:
    """Checked against IAM's rules, which are the strictest among the services that get the tags."""
    given = mapping(f"{owner}: tags", value, "{'team': 'web'}")
    allowed = "letters, digits, spaces and _.:/=+-@"
    for key, text in given.items():
        matching(
            f"{owner}: a tag's key", key, r"(?!(?i:aws:))[\w .:/=+@-]{1,128}", f"up to 128 {allowed}, without aws:"
        )
        matching(f"{owner}: the tag {key}", text, r"[\w .:/=+@-]{0,256}", f"a string of up to 256 {allowed}")
    if len(given) > _MOST_TAGS:
        raise ValueError(f"{owner}: there are {len(given)} tags. Write at most {_MOST_TAGS}.")
    return given


def plain(value: Any) -> Any:
    """A copy in JSON's own types, so that later changes to the caller's value do not reach it."""
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise ValueError("a key is not a string")
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if not has_tokens(value):
        try:
            json.dumps(value, allow_nan=False)
        except TypeError:
            raise ValueError(f"it holds a {type(value).__name__}") from None
    return value


def json_mapping(what: str, value: object) -> dict[str, Any]:
    try:
        if not isinstance(value, Mapping) or is_map_token(value):
            raise ValueError(f"it is a {'token' if has_tokens(value) else type(value).__name__}")
        return dict(plain(value))
    except ValueError as error:
        raise ValueError(f"{what} cannot be used: {error}. Write a mapping of JSON values.") from None


def label_key(what: str, value: object) -> str:
    return matching(what, value, LABEL_KEY, "a Kubernetes label key, such as 'team' or 'example.com/team'")


def label_value(what: str, value: object) -> str:
    return matching(what, value, LABEL_VALUE, "a string of up to 63 letters, digits, -, _ and .")


def node_labels(owner: str, labels: Mapping[str, str] | None) -> dict[str, str]:
    for key, value in mapping(f"{owner}: labels", labels, "{'team': 'web'}").items():
        label_key(f"{owner}: a label's key", key)
        label_value(f"{owner}: the label {key}", value)
    return dict(sorted((labels or {}).items()))
