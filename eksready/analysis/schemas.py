"""Configuration values against the JSON Schema of an add-on's version."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.configuration import LATE, late_paths
from eksready.model.unknown import Maybe, Unknown, known_or

if TYPE_CHECKING:
    from jsonschema import ValidationError


def schema_of(cluster: Cluster, addon: Addon) -> Maybe[Mapping[str, Any]]:
    """The schema of the add-on's version, or of EKS's default where the version is not known."""
    if addon.offer is None or isinstance(addon.offer, Unknown):
        return Unknown("its schema was not read") if addon.offer is None else addon.offer
    version = known_or(addon.spec.version, addon.offer.defaults.get(known_or(cluster.spec.version, ""), ""))
    if not version:
        return Unknown("its version, and so its schema, is not known")
    advice = "" if addon.offer.current else " in the lock file: run `eksready lock`"
    return addon.offer.schemas.get(version, Unknown(f"there is no schema for {version}{advice}"))


def violations(schema: Mapping[str, Any], values: Mapping[str, Any]) -> Maybe[tuple[str, ...]]:
    """The path and fault of each. Values are never quoted, since they may be secrets that nobody marked."""
    import jsonschema  # Deferred: the import is slower than a whole check.
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft7Validator)
        # With a registry of its own, a $ref is never fetched from the network.
        errors = (x for x in kind(schema, registry=Registry()).iter_errors(values) if not _rests_on_late_value(x))
        return tuple(sorted({line for error in errors for line in _describe(error)}))
    except (
        jsonschema.exceptions.UnknownType,
        Unresolvable,
        re.error,
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ):
        # Checking each schema beforehand would refuse some that EKS itself uses.
        return Unknown("the schema of its version could not be applied")


def _rests_on_late_value(error: ValidationError) -> bool:
    about_keys = error.validator in ("additionalProperties", "required", "type") and error.instance != LATE
    return not about_keys and next(late_paths(error.instance), None) is not None


def _describe(error: ValidationError) -> Iterator[str]:
    wanted: Any = error.validator_value
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        for key in instance:
            if key not in known and not any(re.search(pattern, key) for pattern in patterns):
                close = difflib.get_close_matches(key, known, n=1)
                yield f"{_path([*error.absolute_path, key])}: no such key" + "".join(f"; try {x}" for x in close)
        return
    if error.validator == "required":
        fault = f"needs {', '.join(key for key in wanted if key not in instance)}"
    elif error.validator == "type":
        fault = f"must be of type {wanted if isinstance(wanted, str) else ' or '.join(wanted)}"
    elif error.validator == "enum":
        fault = f"must be one of {', '.join(map(str, wanted))}"
    else:
        limit = f" ({wanted})" if isinstance(wanted, str | int | float) else ""
        fault = f"does not meet the schema's {error.validator or 'rule'}{limit}"
    yield f"{_path(error.absolute_path)}: {fault}"


def _path(parts: Iterable[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:] or "the top level"
