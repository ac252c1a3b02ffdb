"""Puts into words what a schema refuses, with what was likely meant.

Values are never quoted, since they may be secrets that nobody marked.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eksready.analysis.json_schema import Fault, Place, SchemaError, resolved
from eksready.model.configuration import Path
from eksready.model.wording import is_near, nearest, some

Schema = Mapping[str, Any]

_DEEPEST = 6
# The same setting in other charts.
_SYNONYMS = ({"replicas", "replicaCount"}, {"env", "extraEnv"}, {"podDisruptionBudget", "pdb"})


def described(fault: Fault, root: Schema) -> str:
    return f"{path_text(fault.place)}: {_words(fault, root)}"


def path_text(place: Place) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)[1:] or "the top level"


def _words(fault: Fault, root: Schema) -> str:
    keyword, value, wanted = fault.keyword, fault.value, fault.schema.get(fault.keyword)
    if keyword == "additionalProperties":
        return "; ".join(filter(None, ("no such key", _key_hint(fault, root))))
    if keyword == "required":
        return f"needs {', '.join(key for key in fault.schema[keyword] if key not in value)}"
    if keyword == "type":
        return _of_type(_types(fault.schema), value)
    if keyword in ("enum", "const"):
        allowed = [str(each) for each in (fault.schema[keyword] if keyword == "enum" else [wanted])]
        meant = nearest(value, allowed, 0.7) if isinstance(value, str) and allowed[1:] else ""
        return f"must be one of {some(allowed, 20)}" + (f"; try {meant}" if meant else "")
    if keyword in ("anyOf", "oneOf"):
        forms = [_form(_followed(each, root)) for each in fault.schema[keyword]]
        if all(forms):
            return f"must be of type {' or '.join(forms)}"
    if keyword == "not" and (together := _followed(wanted, root).get("required")):
        return f"must not have {' together with '.join(together)}"
    limit = f" ({wanted})" if isinstance(wanted, str | int | float) else ""
    return f"does not meet the schema's {'rule' if keyword == 'false' else keyword}{limit}"


def _types(schema: Schema) -> list[str]:
    kinds = schema.get("type", ())
    return [kinds] if isinstance(kinds, str) else list(kinds)


def _form(schema: Schema) -> str:
    kinds = " or ".join(_types(schema))
    limits = [f"{key} {schema[key]}" for key in ("pattern", "minimum", "maximum") if key in schema]
    return f"{kinds} ({', '.join(limits)})" if kinds and limits else kinds


def _of_type(kinds: Sequence[str], value: object) -> str:
    hint = ""
    if "string" in kinds and isinstance(value, int | float):
        hint = "; put it in quotes"
    elif isinstance(value, str):
        is_number = value.removeprefix("-").isdecimal() and not {"integer", "number"}.isdisjoint(kinds)
        hint = "; remove the quotes" if is_number or ("boolean" in kinds and value in ("true", "false")) else ""
    elif "array" in kinds and isinstance(value, Mapping):
        hint = "; put it in a list"
    elif value is None:
        hint = "; leave the key out in place of null"
    return f"must be of type {' or '.join(kinds)}{hint}"


def _key_hint(fault: Fault, root: Schema) -> str:
    *parent, last = fault.place
    key, beside = str(last), list(fault.schema.get("properties", ()))
    names = next((each for each in _SYNONYMS if key in each), {key})
    if close := [each for each in beside if each in names or is_near(key, each, most=2)]:
        return f"try {nearest(key, close, 0)}"
    here, paths = tuple(map(str, parent)), list(_paths(root, root, ()))
    if "." in key and (*here, *key.split(".")) in paths:
        return "nest its parts, since a dot in a key is no path"
    if places := _closest(here, [each for each in paths if each[-1] in names]):
        return f"try {places}"
    if isinstance(fault.value, Mapping) and fault.value and fault.value.keys() <= set(beside):
        return "what it holds belongs one level up"
    shortened = [each for each in beside if len(key) > 2 and each.lower().startswith(key.lower())]
    if (
        meant := nearest(key, shortened, 0)
        or nearest(key, beside, 0.7)
        or _closest(here, [x for x in paths if is_near(key, x[-1], most=2)])
    ):
        return f"try {meant}"
    return f"the keys here are {some(sorted(beside), 15)}" if beside else "this version takes none here"


def _closest(here: Path, paths: Sequence[Path]) -> str:
    """Those that are the fewest steps away."""

    def steps(path: Path) -> int:
        shared = next((n for n, (x, y) in enumerate(zip(here, path, strict=False)) if x != y), len(here))
        return len(here) + len(path) - 2 * min(shared, len(path))

    least = min(map(steps, paths), default=0)
    return " or ".join([".".join(each) for each in sorted(paths) if steps(each) == least][:3])


def _paths(schema: Schema, root: Schema, above: Path) -> Iterator[Path]:
    for key, part in _followed(schema, root).get("properties", {}).items() if len(above) < _DEEPEST else ():
        yield (*above, key)
        yield from _paths(part, root, (*above, key))


def _followed(schema: Any, root: Schema) -> Schema:
    """For advice only, so a part that cannot be read is taken to say nothing."""
    try:
        for _ in range(_DEEPEST):
            schema = resolved(schema["$ref"], root) if isinstance(schema, Mapping) and "$ref" in schema else schema
    except (SchemaError, AttributeError, LookupError, TypeError, ValueError):
        return {}
    return schema if isinstance(schema, Mapping) and isinstance(schema.get("properties", {}), Mapping) else {}


def ignored_slips(schema: Schema, root: Schema, values: object, above: Path = ()) -> Iterator[tuple[Path, str]]:
    """Keys that an open part of the schema lets through, each with the one that it lists and that is a letter away."""
    schema = _followed(schema, root)
    named = schema.get("properties", {})
    is_open = schema.get("additionalProperties", True) is True and "patternProperties" not in schema
    if not isinstance(values, Mapping):
        return
    for key, value in values.items():
        if key in named:
            yield from ignored_slips(named[key], root, value, (*above, key))
        elif is_open and (close := [x for x in named if x not in values and is_near(key, x, most=1)]):
            yield (*above, key), close[0]


def lists(root: Schema, path: Path) -> bool:
    """Whether the schema names this key."""
    return path in _paths(root, root, ())
