"""The operators, and the functions that EKS code uses to shape its inputs. Any other gives a ``Pending``."""

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from eksready.sources.terraform.hcl import decoding
from eksready.sources.terraform.hcl.pending import (
    HIDDEN,
    Base64,
    Encoded,
    Identifier,
    InvalidError,
    Members,
    Pending,
    Unordered,
    as_flag,
    as_text,
    is_known,
    is_set,
    joined,
    leaves,
    made_from,
    may_be_a_list,
)

T = TypeVar("T")

_CHANGING = ("timestamp", "uuid", "bcrypt")
_MAY_BE_NULL = ("lookup", "one", "element", "sensitive", "nonsensitive", "ephemeralasnull", "jsondecode", "yamldecode")
_KEEPING_ITEMS = ("compact", "concat", "distinct", "flatten", "setunion", "sort", "toset")
_MOST_IN_RANGE = 1024
"""Terraform's own limit."""


def call(name: str, arguments: list[Any]) -> Any:
    """Raises InvalidError where Terraform would fail."""
    if name in _CHANGING:
        return HIDDEN
    try:
        if name in _OF_ANY:
            return _OF_ANY[name](*arguments)
        if name in _OF_KNOWN and is_known(arguments):
            return _OF_KNOWN[name](*arguments)
    except (TypeError, ValueError, ArithmeticError, LookupError):
        pass  # An argument is not known, or is in a form that is not followed.
    if name in _KEEPING_ITEMS and (rearranged := _rearranged(name, arguments)) is not None:
        return rearranged
    keeps_null = name in _MAY_BE_NULL or name.startswith(("to", "provider::"))
    return made_from(arguments, is_set=not keeps_null or (name.endswith("sensitive") and all(map(is_set, arguments))))


def _rearranged(name: str, arguments: list[Any]) -> Any:
    """For lists of IDs, some of them new. None if they hold anything else."""
    if name == "distinct" and _are_ids(arguments[0] if arguments else None):
        return list(dict.fromkeys(arguments[0]))
    items = [x for each in leaves(arguments) for x in (each.items if isinstance(each, Unordered) else [each])]
    if not _are_ids(items) or any(isinstance(each, dict) for each in arguments):
        return None
    kept = (each for each in reversed(items) if each != "" or name != "compact")
    return Unordered(**vars(made_from(arguments, is_set=True)), items=tuple(kept))


def _are_ids(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(each, str | Identifier) for each in items)


def _list(value: Any) -> list[Any]:
    return _collection(value, list)


def _map(value: Any) -> dict[str, Any]:
    return _collection(value, dict)


def _collection(value: Any, kind: type[T]) -> T:
    if isinstance(value, Pending):
        raise TypeError
    if not isinstance(value, kind):
        raise InvalidError
    return value


def _number(value: Any) -> float:
    if isinstance(value, str):
        return int(value) if value.isdecimal() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError
    return value


def _equal(left: Any, right: Any) -> bool:
    for one, other in ((left, right), (right, left)):
        if one is None and is_set(other):
            return False
    # Collections are equal only if their types are, which are not kept.
    if not is_known([left, right]) or (isinstance(left, list | dict) and left == right):
        raise TypeError
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _logic(decisive: bool) -> Callable[..., bool]:
    """``||`` is decided by any true, and ``&&`` by any false, whatever else is unknown."""

    def decide(*values: Any) -> bool:
        flags = [as_flag(each) for each in values]
        if decisive not in flags and None in flags:
            raise TypeError
        return decisive if decisive in flags else not decisive

    return decide


def _merge(*maps: Any) -> dict[str, Any]:
    return {key: value for each in maps if each is not None for key, value in _map(each).items()}


def _lookup(table: Any, key: Any, *default: Any) -> Any:
    if as_text(key) not in _map(table) and not default:
        raise InvalidError
    return table.get(as_text(key), *default)


def _coalesce(*values: Any) -> Any:
    for index, each in enumerate(values):
        if isinstance(each, Pending) and not each.is_set:
            return made_from(values[index:], is_set=True)
        if each is not None and each != "":
            return each
    raise InvalidError


def _coalescelist(*lists: Any) -> Any:
    for each in lists:
        if each is not None and _list(each):
            return each
    raise InvalidError


def _compact(items: Any) -> list[Any]:
    if any(isinstance(each, Pending) and not each.is_set for each in _list(items)):
        raise TypeError
    return [each for each in items if each is not None and each != ""]


def _flattened(items: list[Any]) -> Iterator[Any]:
    for each in items:
        if may_be_a_list(each):
            raise TypeError
        yield from _flattened(each) if isinstance(each, list) else [each]


def _element(items: Any, index: Any) -> Any:
    if not _list(items):
        raise InvalidError
    return items[int(_number(index)) % len(items)]


def _one(items: Any) -> Any:
    if len(_list(items)) > 1:
        raise InvalidError
    return items[0] if items else None


def _length(value: Any) -> int:
    if value is None:
        raise InvalidError
    return len(value)


def _join(separator: Any, *lists: Any) -> Any:
    return joined([part for each in lists for item in _list(each) for part in (separator, item)][1:])


def _format(pattern: Any, *values: Any) -> Any:
    texts = re.split(r"%[sdv]", as_text(pattern))
    if "%" in "".join(texts) or any(each is None or isinstance(each, list | dict) for each in values):
        raise ValueError
    return joined(part for pair in zip(texts, (*values, ""), strict=True) for part in pair)


def _replace(text: str, old: str, new: str) -> str:
    if len(old) > 1 and old[0] == old[-1] == "/":
        raise ValueError  # A regular expression, in Go's dialect.
    return as_text(text).replace(old, new)


def _range(*bounds: Any) -> list[int]:
    numbers = range(*bounds)
    if len(numbers) > _MOST_IN_RANGE:
        raise InvalidError
    return list(numbers)


def to_set(items: Any) -> Members:
    if not is_known(items):
        raise TypeError
    return Members(sorted(set(_list(items))))


def _encode(value: Any, is_json: bool = True) -> Encoded:
    return Encoded(**vars(made_from([value], is_set=True)), value=value, is_json=is_json)


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: operation(_number(left), _number(right))


def _unless_null(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: value if value is None or isinstance(value, Pending) else convert(value)


_OF_ANY: dict[str, Callable[..., Any]] = {
    "()": lambda value: value,
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "&&": _logic(False),
    "||": _logic(True),
    "!": lambda value: not _logic(True)(value),
    "<": _arithmetic(operator.lt),
    "<=": _arithmetic(operator.le),
    ">": _arithmetic(operator.gt),
    ">=": _arithmetic(operator.ge),
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "alltrue": lambda items: _logic(False)(*_list(items)),
    "anytrue": lambda items: _logic(True)(*_list(items)),
    "base64encode": lambda text: Base64(**vars(made_from([text], is_set=True)), text=text),
    "coalesce": _coalesce,
    "coalescelist": _coalescelist,
    "compact": _compact,
    "concat": lambda *lists: [item for each in lists for item in _list(each)],
    "element": _element,
    "flatten": lambda items: list(_flattened(_list(items))),
    "format": _format,
    "join": _join,
    "jsondecode": decoding.from_json,
    "jsonencode": _encode,
    "keys": lambda table: sorted(_map(table)),
    "length": _length,
    "lookup": _lookup,
    "merge": _merge,
    "one": _one,
    "slice": lambda items, start, end: _list(items)[start:end],
    "tolist": _unless_null(lambda items: list(_list(items))),
    "tomap": _unless_null(_map),
    "toset": _unless_null(to_set),
    "tostring": _unless_null(as_text),
    "values": lambda table: [table[key] for key in sorted(_map(table))],
    "yamldecode": decoding.from_yaml,
    "yamlencode": lambda value: _encode(value, is_json=False),
    "zipmap": lambda keys, values: dict(zip(map(as_text, _list(keys)), _list(values), strict=True)),
}
"""These work on collections with unknown items, and raise TypeError for what they need and do not know."""

_OF_KNOWN: dict[str, Callable[..., Any]] = {
    "contains": lambda items, wanted: any(_equal(each, wanted) for each in _list(items)),
    "distinct": lambda items: list(dict.fromkeys(_list(items))),
    "endswith": str.endswith,
    "formatlist": lambda pattern, items: [_format(pattern, x) for x in (items if isinstance(items, list) else [items])],
    "lower": str.lower,
    "max": lambda *numbers: max(map(_number, numbers)),
    "min": lambda *numbers: min(map(_number, numbers)),
    "range": _range,
    "replace": _replace,
    "setsubtract": lambda items, others: to_set(list(set(_list(items)) - set(_list(others)))),
    "setunion": lambda *sets: to_set([item for each in sets for item in _list(each)]),
    "sort": lambda items: sorted(map(as_text, _list(items))),
    "split": lambda separator, text: as_text(text).split(separator),
    "startswith": str.startswith,
    "strcontains": str.__contains__,
    "tonumber": _unless_null(_number),
    "trimprefix": str.removeprefix,
    "trimspace": str.strip,
    "trimsuffix": str.removesuffix,
    "upper": str.upper,
}
