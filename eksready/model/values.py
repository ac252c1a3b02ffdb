"""A resource's values, read together with the marks that say which are unknown or sensitive.

Nothing here trusts the shape of its input: a value of the wrong type is unknown.
"""

from functools import reduce
from typing import Any, TypeVar

from eksready.model.unknown import Maybe, Unknown

T = TypeVar("T")


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _marked(marks: object) -> bool:
    if not marks or marks is True:
        return marks is True
    pending = [marks]
    while pending:
        mark = pending.pop()
        if mark is True:
            return True
        pending += mark.values() if isinstance(mark, dict) else sequence(mark)
    return False


def _below(marks: object, key: str | int) -> object:
    if isinstance(marks, dict):
        return marks.get(key)
    if isinstance(marks, list):
        return marks[key] if isinstance(key, int) and key < len(marks) else None
    return marks


class Values:
    """A resource's arguments, or one of them. Its readers give Unknown for what is unknown or sensitive."""

    __slots__ = ("_sensitive", "_unknown", "name", "raw")

    def __init__(self, raw: Any, unknown: object = None, sensitive: object = None, name: str = "") -> None:
        self.raw = raw
        """Whatever the marks say. Never to be shown."""
        self._unknown, self._sensitive, self.name = unknown, sensitive, name

    def __getitem__(self, key: str) -> "Values":
        """An argument of this resource or, where this is a list of one block, of that block."""
        raw, unknown, sensitive = self.raw, self._unknown, self._sensitive
        if isinstance(raw, list) and raw:
            raw, unknown, sensitive = raw[0], _below(unknown, 0), _below(sensitive, 0)
        # A large plan comes here some 50,000 times, nearly always with three mappings or with nothing.
        if type(raw) is type(unknown) is type(sensitive) is dict:
            return Values(raw.get(key), unknown.get(key), sensitive.get(key), key)
        if not (raw or unknown or sensitive):
            return Values(None, None, None, key)
        return Values(mapping(raw).get(key), _below(unknown, key), _below(sensitive, key), key)

    def at(self, path: str) -> "Values":
        """With a dot before each nested argument."""
        return reduce(Values.__getitem__, path.split("."), self) if "." in path else self[path]

    def _item(self, index: int) -> "Values":
        return Values(self.raw[index], _below(self._unknown, index), _below(self._sensitive, index), self.name)

    @property
    def is_unknown(self) -> bool:
        """As a whole. A list with an unknown item is not."""
        return self._unknown is True

    @property
    def is_unknown_in_part(self) -> bool:
        return _marked(self._unknown)

    @property
    def is_sensitive(self) -> bool:
        return _marked(self._sensitive)

    @property
    def is_null(self) -> bool:
        return self.raw is None and not self._unknown and not self._sensitive

    @property
    def is_set(self) -> bool:
        return self._unknown is True or bool(self.raw)

    def with_marks(self) -> tuple[Any, object, object]:
        """The value, and the marks for what is unknown and what is sensitive in it."""
        return self.raw, self._unknown, self._sensitive

    def unmarked(self) -> "Values":
        """For values that are compared or parsed, and never shown."""
        return self if self._sensitive is None else Values(self.raw, self._unknown, None, self.name)

    def _read(self, kind: type[T], default: T) -> Maybe[T]:
        if self._unknown and _marked(self._unknown):
            return Unknown(f"{self.name} is known only after apply")
        if self._sensitive and self.is_sensitive:
            return Unknown(f"{self.name} is marked sensitive")
        if self.raw is None:
            return default
        return self.raw if isinstance(self.raw, kind) else self._misshapen()

    def _misshapen(self) -> Unknown:
        return Unknown(f"{self.name} does not have the type that the AWS provider gives it")

    def text(self) -> Maybe[str]:
        if type(self.raw) is str and not self._unknown and not self._sensitive:
            return self.raw
        return self._read(str, "")

    def flag(self, default: bool = False) -> Maybe[bool]:
        return self._read(bool, default)

    def number(self, default: int) -> Maybe[int]:
        return self._read(int, default)

    def strings(self) -> Maybe[tuple[str, ...]]:
        found = self._read(list, [])
        if isinstance(found, Unknown):
            return found
        return tuple(found) if all(isinstance(each, str) for each in found) else self._misshapen()

    def labels(self) -> Maybe[dict[str, str]]:
        found = self._read(dict, {})
        if isinstance(found, Unknown):
            return found
        labels = {key: value for key, value in found.items() if value is not None}
        return labels if all(isinstance(each, str) for each in labels.values()) else self._misshapen()

    def known_strings(self) -> list[str]:
        """The items of a list that can be shown."""
        items = (self._item(index).text() for index in range(len(sequence(self.raw))))
        return [each for each in items if isinstance(each, str)]

    def entries(self) -> Maybe[dict[str, Maybe[str]]]:
        """A map, some of whose values may be unknown."""
        if self.is_unknown or self._sensitive is True:
            return Unknown(f"{self.name} is {'known only after apply' if self.is_unknown else 'marked sensitive'}")
        keys = (*(key for key, value in mapping(self.raw).items() if value is not None), *mapping(self._unknown))
        return {key: self[key].text() for key in keys if not self[key].is_null}

    def blocks(self) -> Maybe[list["Values"]]:
        if self.is_unknown:
            return Unknown(f"{self.name} is known only after apply")
        if isinstance(self.raw, list):
            return [self._item(index) for index in range(len(self.raw))]
        return [] if self.raw is None else [self] if isinstance(self.raw, dict) else self._misshapen()


NULL = Values(None)
"""An argument that is left out."""
