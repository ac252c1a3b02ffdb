"""Validates values against a JSON Schema, where some of them may be known only after apply.

Importing ``jsonschema`` takes longer than a whole check, and it has no answer but yes and no: under ``not`` or ``if``,
a stand-in for a late value would cause a false alarm. This knows the keywords of drafts 4 to 2020-12, less
``UNSUPPORTED``. Like EKS, it converts no value to another type, and it does not assert ``format``.
"""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from eksready.analysis.logic import some
from eksready.model.configuration import LATE, is_withheld, late_paths

Place = tuple[str | int, ...]

_TYPES: dict[str, type | tuple[type, ...]] = {
    "array": list,
    "boolean": bool,
    "integer": int,
    "null": type(None),
    "number": (int, float),
    "object": Mapping,
    "string": str,
}
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}

BY_NAME = frozenset({"properties", "patternProperties", "dependencies", "dependentSchemas", "dependentRequired"})
"""Keywords that hold a schema, or a list of keys, under each name."""
NESTING = frozenset(
    {"additionalProperties", "propertyNames", "items", "prefixItems", "additionalItems", "contains"}
    | {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
)
"""Keywords that hold a schema, or a list of them."""
ASSERTING = frozenset(
    {"type", "enum", "const", "pattern", "required", "uniqueItems", "multipleOf", *_BOUNDS}
    | {f"{end}{size}" for end in ("min", "max") for size in _SIZES.values()}
)
UNSUPPORTED = frozenset(
    {"unevaluatedProperties", "unevaluatedItems", "$recursiveRef", "$dynamicRef", "minContains", "maxContains"}
)


class SchemaError(Exception):
    """The schema is malformed, refers to another document, or has a keyword in ``UNSUPPORTED``."""


class Fault(NamedTuple):
    place: Place
    """Of the value. For ``additionalProperties``, of the key that is not allowed."""
    keyword: str
    schema: Mapping[str, Any]
    """The part that has the keyword."""
    value: Any


def faults(root: Mapping[str, Any], values: object) -> list[Fault]:
    """Those that hold whatever the late values turn out to be. Raises SchemaError."""
    try:
        return [each for each in _Validator(root).judge(root, values, ()) if each is not None]
    except (re.error, ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        # Checking each schema beforehand would refuse some that EKS itself uses.
        raise SchemaError from error


def resolved(reference: str, root: Mapping[str, Any]) -> Any:
    if reference != "#" and not reference.startswith("#/"):
        raise SchemaError
    target: Any = root
    for part in reference.split("/")[1:]:
        target = target[int(part) if isinstance(target, list) else part.replace("~1", "/").replace("~0", "~")]
    return target


def ignores_siblings(root: Mapping[str, Any]) -> bool:
    """Before draft 2019-09, a ``$ref`` takes the place of all that stands beside it."""
    return "/draft/20" not in str(root.get("$schema"))


def _is_a(value: object, kind: str) -> bool:
    if isinstance(value, bool):
        return kind == "boolean"
    return isinstance(value, _TYPES[kind]) or (kind == "integer" and isinstance(value, float) and value.is_integer())


def _same(one: Any, other: Any) -> bool:
    """As JSON compares: ``true`` is not 1."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _has_late(value: object) -> bool:
    return next(late_paths(value), None) is not None


_Results = Iterator[Fault | None]
"""None stands for a test whose outcome rests on a late value."""


class _Validator:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root, self._ignores_siblings = root, ignores_siblings(root)

    def judge(self, schema: Any, value: Any, place: Place) -> _Results:
        if isinstance(schema, bool):
            yield from () if schema else [Fault(place, "false", {}, value)]
            return
        if value == LATE or is_withheld(value):
            yield None
            return
        if "$ref" in schema:
            yield from self.judge(resolved(schema["$ref"], self._root), value, place)
            if self._ignores_siblings:
                return
        if not UNSUPPORTED.isdisjoint(schema):
            raise SchemaError
        for keyword, holds in (*_assertions(schema, value), *self._combinations(schema, value)):
            if not holds:
                yield None if holds is None else Fault(place, keyword, schema, value)
        for part in schema.get("allOf", ()):
            yield from self.judge(part, value, place)
        if "if" in schema:
            met = self._holds(schema["if"], value)
            yield from [None] if met is None else self.judge(schema.get("then" if met else "else", True), value, place)
        if isinstance(value, Mapping):
            yield from self._members(schema, value, place)
            yield from self._dependencies(schema, value, place)
        elif isinstance(value, list):
            yield from self._items(schema, value, place)

    def _holds(self, schema: Any, value: Any) -> bool | None:
        results = list(self.judge(schema, value, ()))
        return False if any(results) else None if results else True

    def _combinations(self, schema: Mapping[str, Any], value: Any) -> Iterator[tuple[str, bool | None]]:
        if "not" in schema:
            holds = self._holds(schema["not"], value)
            yield "not", None if holds is None else not holds
        if "anyOf" in schema:
            yield "anyOf", some([self._holds(each, value) for each in schema["anyOf"]])
        if "oneOf" in schema:
            outcomes = [self._holds(each, value) for each in schema["oneOf"]]
            yield "oneOf", None if None in outcomes and outcomes.count(True) < 2 else outcomes.count(True) == 1
        if "contains" in schema and isinstance(value, list):
            yield "contains", some([self._holds(schema["contains"], each) for each in value])

    def _members(self, schema: Mapping[str, Any], value: Mapping[str, Any], place: Place) -> _Results:
        named, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        others = schema.get("additionalProperties", True)
        for key, member in value.items():
            if key == LATE:
                yield None
                continue
            parts = [named[key]] if key in named else []
            parts += [part for pattern, part in patterns.items() if re.search(pattern, key)]
            if not parts and others is False:
                yield Fault((*place, key), "additionalProperties", schema, member)
                continue
            for part in parts or [others]:
                yield from self.judge(part, member, (*place, key))
            if "propertyNames" in schema and not self._holds(schema["propertyNames"], key):
                yield Fault((*place, key), "propertyNames", schema, member)

    def _dependencies(self, schema: Mapping[str, Any], value: Mapping[str, Any], place: Place) -> _Results:
        for keyword in ("dependencies",) if self._ignores_siblings else ("dependentRequired", "dependentSchemas"):
            for key, needs in schema.get(keyword, {}).items():
                if key in value:
                    yield from self.judge({"required": needs} if isinstance(needs, list) else needs, value, place)

    def _items(self, schema: Mapping[str, Any], value: Sequence[Any], place: Place) -> _Results:
        first, rest = schema.get("prefixItems", ()), schema.get("items", True)
        if isinstance(rest, list):
            first, rest = rest, schema.get("additionalItems", True)
        for index, item in enumerate(value):
            yield from self.judge(first[index] if index < len(first) else rest, item, (*place, index))


def _assertions(schema: Mapping[str, Any], value: Any) -> Iterator[tuple[str, bool | None]]:
    """The keywords that hold no schema, each with its outcome."""
    if "type" in schema:
        kinds = schema["type"]
        yield "type", any(_is_a(value, each) for each in ([kinds] if isinstance(kinds, str) else kinds))
    for keyword in schema.keys() & {"enum", "const"}:
        allowed = schema["enum"] if keyword == "enum" else [schema["const"]]
        yield keyword, None if _has_late(value) else any(_same(value, each) for each in allowed)
    for kind, size in _SIZES.items():
        for end, compare in (("min", operator.ge), ("max", operator.le)):
            if end + size in schema and _is_a(value, kind):
                is_open = kind == "object" and LATE in value
                yield end + size, None if is_open else compare(len(value), schema[end + size])
    if isinstance(value, str) and "pattern" in schema:
        yield "pattern", bool(re.search(schema["pattern"], value))
    elif isinstance(value, Mapping) and "required" in schema:
        yield "required", all(key in value for key in schema["required"]) or (None if LATE in value else False)
    elif isinstance(value, list) and schema.get("uniqueItems"):
        known = [each for each in value if not _has_late(each)]
        repeats = any(_same(one, other) for index, one in enumerate(known) for other in known[:index])
        yield "uniqueItems", False if repeats else len(known) == len(value) or None
    elif _is_a(value, "number"):
        yield from _bounds(schema, value)


def _bounds(schema: Mapping[str, Any], value: float) -> Iterator[tuple[str, bool]]:
    for keyword in schema.keys() & _BOUNDS.keys():
        limit = schema[keyword]
        if isinstance(limit, bool):  # Draft 4 has a switch beside the bound.
            limit = schema.get(keyword.removeprefix("exclusive").lower()) if limit else None
        yield keyword, limit is None or _BOUNDS[keyword](value, limit)
    if "multipleOf" in schema:
        from fractions import Fraction  # Deferred: no schema of AWS's has it.

        yield "multipleOf", Fraction(str(value)) % Fraction(str(schema["multipleOf"])) == 0
