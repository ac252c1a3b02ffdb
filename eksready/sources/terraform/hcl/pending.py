"""The values that evaluation gives: JSON's, and these for what it cannot spell out."""

from collections.abc import Iterable, Iterator
from typing import Any

from eksready.frozen import frozen
from eksready.model.references import ModuleInstance
from eksready.sources.terraform.resources import Resource

MOST_OPTIONS = 64


class InvalidError(Exception):
    """Terraform would certainly refuse the expression, which is what ``try`` and ``can`` ask."""


@frozen(eq=False)
class Pending:
    """A value that is not known here. With no flag set, Terraform knows it: it is secret, or a function was skipped."""

    resources: frozenset[Resource] = frozenset()
    """Those that it is made from."""
    late: bool = False
    """It may be known only after apply."""
    hidden: bool = False
    """It comes through code that was not followed, so it may be made from anything."""
    is_set: bool = False
    """It is not null."""
    is_verbatim: bool = False
    """It has no text but what the attributes of those resources have."""


HIDDEN = Pending(late=True, hidden=True)


@frozen(eq=False)
class Encoded(Pending):
    """The JSON or YAML text of ``value``."""

    value: Any = None
    is_json: bool = True


@frozen(eq=False)
class Base64(Pending):
    text: Any = None


@frozen(eq=False)
class Text(Pending):
    """A string of which parts are known."""

    parts: tuple["str | Pending", ...] = ()


@frozen(eq=False)
class OneOf(Pending):
    """Terraform has chosen among these by something that is not known here, such as the workspace."""

    options: tuple[Any, ...] = ()


@frozen(eq=False)
class Identifier(Pending):
    """An ID that its one resource has only after apply."""

    attribute: str = ""


@frozen(eq=False)
class Unordered(Pending):
    """A list or a set of exactly these items, whose order depends on IDs that are known only after apply."""

    items: tuple["str | Identifier", ...] = ()


class Quoted(str):
    """A known attribute of a resource, such as its name."""

    resource: Resource


class Members(list[Any]):
    """A set, in Terraform's order."""


@frozen(eq=False)
class Outputs(Pending):
    """An instance of a module. Each output is worked out when it is asked for."""

    scope: ModuleInstance = ()


def leaves(value: Any) -> Iterator[Any]:
    pending, seen = [value], set()
    while pending:
        each = pending.pop()
        if not isinstance(each, dict | list):
            yield each
        elif id(each) not in seen:
            seen.add(id(each))
            pending += each.values() if isinstance(each, dict) else each


def made_from(values: Iterable[Any], *, is_set: bool = False) -> Pending:
    """Some value that depends on all of these."""
    resources: set[Resource] = set()
    late = hidden = False
    is_verbatim = True
    for each in leaves(list(values)):
        if isinstance(each, Pending):
            resources |= each.resources
            late, hidden = late or each.late, hidden or each.hidden
        elif isinstance(each, Quoted):
            resources.add(each.resource)
        is_verbatim &= each.is_verbatim if isinstance(each, Pending) else not isinstance(each, str) or _is_word(each)
    return Pending(frozenset(resources), late, hidden, is_set, is_verbatim)


def _is_word(text: str) -> bool:
    return isinstance(text, Quoted) or len(text) < 2


def one_of(options: Iterable[Any]) -> Any:
    """Raises InvalidError if there is none."""
    distinct: list[Any] = []
    for each in (x for option in options for x in (option.options if isinstance(option, OneOf) else [option])):
        if not any(type(each) is type(other) and each == other for other in distinct[:MOST_OPTIONS]):
            distinct.append(each)
    if not distinct:
        raise InvalidError
    whole = made_from(distinct, is_set=all(map(is_set, distinct))) if distinct[1:] else None
    if whole is None:
        return distinct[0]
    return whole if len(distinct) > MOST_OPTIONS else OneOf(**vars(whole), options=tuple(distinct))


def options_of(value: Any) -> tuple[Any, ...]:
    return value.options if isinstance(value, OneOf) else (value,)


def may_be_a_list(value: Any) -> bool:
    return type(value) in (Pending, OneOf, Unordered)


def is_known(value: Any) -> bool:
    return not any(isinstance(each, Pending) for each in leaves(value))


def is_set(value: Any) -> bool:
    return value.is_set if isinstance(value, Pending) else value is not None


def as_text(value: Any) -> str:
    """Raises TypeError for what is not a known string, number or bool."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(int(value) if value == int(value) else value)
    if isinstance(value, str):
        return value
    raise TypeError


def as_flag(value: Any) -> bool | None:
    """None if it is not known to be either."""
    return value if isinstance(value, bool) else {"true": True, "false": False}.get(value if type(value) is str else "")


def joined(pieces: Iterable[Any]) -> str | Text:
    parts: list[str | Pending] = []
    for each in pieces:
        if each is None or isinstance(each, dict | list):
            raise InvalidError
        parts += each.parts if isinstance(each, Text) else [each if isinstance(each, Pending) else as_text(each)]
    if all(isinstance(each, str) for each in parts):
        return "".join(map(str, parts))
    return Text(**vars(made_from(parts, is_set=True)), parts=tuple(parts))
