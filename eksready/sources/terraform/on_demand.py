"""The mapping in which a filler gives the blocks of a graph of expressions."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.values import mapping

T = TypeVar("T")


class OnDemand(Mapping[str, T]):
    """Converts each entry when it is first asked for. Most of a large configuration has nothing to do with EKS."""

    def __init__(self, entries: Document, convert: Callable[[Document], T]) -> None:
        self._entries, self._convert = entries, convert
        self._made: dict[str, T] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._made:
            self._made[key] = self._convert(mapping(self._entries[key]))
        return self._made[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
