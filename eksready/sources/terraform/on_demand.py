"""Mappings that put off the work of reading a plan until something needs it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

from eksready.model.values import mapping
from eksready.sources.terraform.decoding import Document

T = TypeVar("T")


class ByKey(Mapping[str, T]):
    """Makes each entry when it is first asked for. Most of a large configuration has nothing to do with EKS."""

    def __init__(self, keys: Collection[str], make: Callable[[str], T]) -> None:
        self._keys, self._make = keys, make
        self._made: dict[str, T] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._made:
            if key not in self._keys:
                raise KeyError(key)
            self._made[key] = self._make(key)
        return self._made[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self._made.get(key) or (self[key] if key in self._keys else default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


class OnDemand(ByKey[T]):
    """Converts the objects in a JSON object."""

    def __init__(self, entries: Document, convert: Callable[[Document], T]) -> None:
        super().__init__(entries, lambda key: convert(mapping(entries[key])))


class Deferred(Mapping[str, T]):
    """Makes the whole mapping when it is first asked for anything."""

    def __init__(self, make: Callable[[], Mapping[str, T]]) -> None:
        self._made = cache(make)

    def __getitem__(self, key: str) -> T:
        return self._made()[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self._made().get(key, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._made())

    def __len__(self) -> int:
        return len(self._made())
