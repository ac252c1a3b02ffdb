"""A resource as an expression sees it: the plan's values, with a ``Pending`` for each that is unknown or sensitive."""

from typing import Any

from eksready.model.values import Values
from eksready.sources.terraform.hcl.pending import Identifier, Pending, Quoted
from eksready.sources.terraform.resources import Resource

# The provider always computes these. Another unknown attribute may turn out null or empty.
_ALWAYS_SET = frozenset(("arn", "name", "endpoint", "version", "json", "rendered", "latest_version", "url"))


def attributes_of(resource: Resource) -> Any:
    sources = frozenset((resource,))
    certain, doubtful = (Pending(sources, late=True, is_set=each, is_verbatim=True) for each in (True, False))

    def read(raw: Any, unknown: Any, sensitive: Any, name: str) -> Any:
        if unknown is True and (name == "id" or name.endswith("_id")):
            return Identifier(sources, late=True, is_set=True, is_verbatim=True, attribute=name)
        if unknown is True:
            return certain if name in _ALWAYS_SET or name.endswith(("_arn", "_endpoint")) else doubtful
        if sensitive is True and raw is not None:
            return Pending(sources, late=bool(unknown), is_set=raw != "")
        if isinstance(raw, dict):
            keys = dict.fromkeys((*raw, *(unknown if isinstance(unknown, dict) else ())))
            return {key: read(raw.get(key), _below(unknown, key), _below(sensitive, key), key) for key in keys}
        if isinstance(raw, list):
            return [read(x, _below(unknown, index), _below(sensitive, index), name) for index, x in enumerate(raw)]
        if isinstance(raw, str):
            raw = Quoted(raw)
            raw.resource = resource
        return raw

    return read(*resource.values.with_marks(), "")


def as_planned(value: Any, name: str) -> Values:
    """The other way: a value from the code, as a plan would give it."""

    def raw(each: Any) -> Any:
        if isinstance(each, dict):
            return {key: raw(item) for key, item in each.items()}
        return list(map(raw, each)) if isinstance(each, list) else None if isinstance(each, Pending) else each

    def unknown(each: Any) -> Any:
        if isinstance(each, dict):
            return {key: unknown(item) for key, item in each.items()}
        return list(map(unknown, each)) if isinstance(each, list) else isinstance(each, Pending)

    return Values(raw(value), unknown(value), None, name)


def _below(marks: Any, key: str | int) -> Any:
    try:
        return marks[key]
    except (LookupError, TypeError):
        return None
