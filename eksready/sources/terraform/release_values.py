"""The values of a ``helm_release``: ``values`` in order, then ``set``, ``set_list``, ``set_sensitive`` and ``set_wo``.

Only ``in_clear`` gives what the plan marks sensitive. Elsewhere ``LATE`` stands for it, as for what is not known.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from eksready.model import configuration, helm_values
from eksready.model.configuration import LATE
from eksready.model.helm_values import Key
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values, mapping
from eksready.sources.terraform.configuration import Configuration
from eksready.sources.terraform.resources import Resource

SETS = ("set", "set_list", "set_sensitive", "set_wo")


class _UnreadError(Exception):
    """Some of the values are hidden, and so may be anything. The message says why, and quotes none of them."""


def merged(release: Resource, code: Configuration, base: Mapping[str, Any]) -> Maybe[Mapping[str, Any]]:
    """``base`` comes before them all."""
    values = base
    try:
        for document in _documents(release, code):
            values = helm_values.layered(values, document)
        for _, key, value in _assignments(release, code):
            values = helm_values.assigned(values, key, value)
    except _UnreadError as error:
        return Unknown(str(error))
    except RecursionError:
        return Unknown("its values are nested too deeply to be read")
    return values


def in_clear(release: Resource, code: Configuration) -> Maybe[Mapping[str, Any]]:
    """With the sensitive values, to be compared and never shown. Unknown if any part is."""
    arguments = {name: release[name].with_marks() for name in ("values", *SETS[:3])}
    if code.block(release).argument("set_wo") or any(Values(None, x[1]).is_unknown_in_part for x in arguments.values()):
        return Unknown("the plan does not hold all of its values")
    after = {name: raw or [] for name, (raw, _, _) in arguments.items()}
    after["set_list"] = [*after["set_list"], *after.pop("set_sensitive")]
    entry = {"address": release.address, "type": release.type, "change": {"actions": ["create"], "after": after}}
    return merged(Resource(entry), code, {})


def set_keys(release: Resource, code: Configuration) -> dict[Key, str]:
    """Each key that is seen to be assigned, with the argument that does it."""
    found = {}
    try:
        for argument, key, _ in _assignments(release, code):
            found[key] = argument
    except _UnreadError:
        pass
    return found


@lru_cache(maxsize=256)
def document_in(text: str) -> Maybe[Mapping[str, Any]]:
    try:
        return configuration.parse(text, as_helm=True)
    except ValueError as error:
        return Unknown(str(error))


def _documents(release: Resource, code: Configuration) -> Iterator[Mapping[str, Any]]:
    planned = release["values"]
    items = planned.blocks()
    is_late = isinstance(items, Unknown) or any(each.is_unknown for each in items)
    written = code.source.documents(release, "values") if code.source and is_late else None
    if isinstance(items, Unknown):
        if written is None:
            raise _UnreadError(items.reason)
        items = [Values(None, True, planned.is_sensitive)] * len(written)
    for index, item in enumerate(items):
        document: Maybe[Mapping[str, Any]] | None
        if item.is_unknown:
            document = written[index] if written and len(written) == len(items) else None
        else:
            document = document_in(item.raw) if isinstance(item.raw, str) else {}
        if document is None:
            raise _UnreadError("values is known only after apply")
        if isinstance(document, Unknown):
            raise _UnreadError(f"values[{index}] could not be read, since {document.reason}")
        yield helm_values.masked(document) if item.is_sensitive else document


def _assignments(release: Resource, code: Configuration) -> Iterator[tuple[str, Key, Any]]:
    for argument in SETS:
        for entry in _entries(release, argument, code):
            name = entry["name"].unmarked().text()
            if isinstance(name, Unknown):
                raise _UnreadError(f"a name in {argument} is known only after apply")
            is_secret = argument in SETS[2:] or release[argument].with_marks()[2] is True or entry.is_sensitive
            try:
                yield from ((argument, *each) for each in _of_entry(name, entry, is_secret))
            except ValueError:
                raise _UnreadError(f"Helm cannot parse an entry of {argument}") from None


def _entries(release: Resource, argument: str, code: Configuration) -> list[Values]:
    planned = release[argument]
    # A plan has null for what is write-only.
    is_left_out = argument == "set_wo" and code.block(release).argument(argument) is not None and not planned.raw
    if planned.is_unknown or is_left_out:
        planned = code.source.value(release, argument) if code.source else Values(None, True, name=argument)
    entries = planned.blocks()
    if isinstance(entries, Unknown) or any(each.is_unknown for each in entries):
        raise _UnreadError(f"{argument} is known only after apply")
    return [each for each in entries if mapping(each.raw) or each.with_marks()[1]]


def _of_entry(name: str, entry: Values, is_secret: bool) -> list[tuple[Key, Any]]:
    value, kind = entry["value"], known_or(entry["type"].unmarked().text(), "") or "auto"
    items = value.blocks() if isinstance(value.raw, list) else []
    if is_secret or value.is_unknown or any(each.is_unknown for each in known_or(items, [])):
        return [(helm_values.key_of(name), LATE)]
    if isinstance(value.raw, list):
        return helm_values.assignments(name, f"{{{','.join(_text(x) for x in value.raw if x not in (None, ''))}}}")
    return helm_values.assignments(name, _text(value.raw), kind)


def _text(value: object) -> str:
    """Terraform makes a string of what the code gives."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
