"""``jsondecode`` and ``yamldecode``, also for a text with unknown values in it. They raise ValueError or TypeError."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from eksready.sources.terraform.hcl.pending import Encoded, Pending, Text, as_text, made_from

_STAND_IN = "eksreadylatevalue"
# Scalars that Terraform and PyYAML read differently, such as n, 010, 1e3 and dates.
_AMBIGUOUS = re.compile(r"[yYnN]|[-+]?(?:0[\dobx]\w*|[\d.]+(?:[_:]|[eE][-+]?)[\d_:.]+)|\d{4}-\d\d?-\d\d?\b.*")


def from_json(text: Any) -> Any:
    return _decoded(text, json.loads)


def from_yaml(text: Any) -> Any:
    return _decoded(text, _yaml)


def _decoded(text: Any, parse: Callable[[str], Any]) -> Any:
    if isinstance(text, Encoded):
        return text.value
    # A value that is not known can be left open, as long as the text around it gives it its place.
    whole = "".join(map(_spelt, text.parts)) if isinstance(text, Text) else as_text(text)
    return _left_open(parse(whole), made_from([text], is_set=True))


def _spelt(part: str | Pending) -> str:
    if isinstance(part, Encoded) and part.is_json:
        return json.dumps(part.value, default=lambda _: _STAND_IN)
    return part if isinstance(part, str) else _STAND_IN


def _left_open(value: Any, unknown: Pending) -> Any:
    if isinstance(value, dict):
        if any(_STAND_IN in key for key in value):
            raise ValueError
        return {key: _left_open(each, unknown) for key, each in value.items()}
    if isinstance(value, list):
        return [_left_open(each, unknown) for each in value]
    return unknown if isinstance(value, str) and _STAND_IN in value else value


def _yaml(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)  # PyYAML refuses the tabs that JSON may be indented with.
    import yaml  # Deferred: the import is slow.

    from eksready.model import yaml_text

    pieces, position = [], 0
    with suppress(yaml.YAMLError):  # The parser below says so in our own way.
        for token in yaml.scan(text, yaml.SafeLoader):
            if isinstance(token, yaml.ScalarToken) and token.plain and _AMBIGUOUS.fullmatch(token.value):
                pieces += [text[position : token.start_mark.index], _STAND_IN]
                position = token.end_mark.index
    return json.loads(json.dumps(yaml_text.parse("".join([*pieces, text[position:]]))))
