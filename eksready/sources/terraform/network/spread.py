"""Hands what a resource declares to each part that it belongs to, or may belong to, in linear time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from eksready.model.topology import Named
from eksready.sources.terraform.network.candidates import Joiner

T = TypeVar("T")


class Share(NamedTuple, Generic[T]):
    """The items that each belong to one of the same parts."""

    keys: tuple[str, ...]
    items: list[T]
    is_closed: bool = False
    """None of them can belong to another part."""


class Spread(Generic[T]):
    """Items by the key of the part that each surely belongs to, or may belong to."""

    def __init__(self, items: Iterable[tuple[Named, T]]) -> None:
        self.sure: dict[str, list[T]] = defaultdict(list)
        self.strays: Share[T] = Share((), [])
        """Those that may belong to any part that exists."""
        shares: dict[tuple[int, bool], Share[T]] = {}
        for owner, item in items:
            for key in owner.sure:
                self.sure[key].append(item)
            if owner.maybe:
                is_closed = not owner.unseen
                shares.setdefault((id(owner.maybe), is_closed), Share(owner.maybe, [], is_closed)).items.append(item)
            if owner.unseen:
                self.strays.items.append(item)
        self._shares: dict[str, list[Share[T]]] = defaultdict(list)
        for share in shares.values():
            for key in share.keys:
                self._shares[key].append(share)

    def owners(self) -> Iterator[str]:
        return iter({**self.sure, **self._shares})

    def maybe(self, key: str, is_new: bool) -> list[Share[T]]:
        return [*self._shares.get(key, ()), *([self.strays] if self.strays.items and not is_new else ())]


class Choices:
    """For resources that tie parts to others, such as a subnet to its table."""

    def __init__(self, ties: Iterable[tuple[Named, Named]], join: Joiner) -> None:
        self._spread, self._join = Spread(ties), join
        self._merged: dict[int, Named] = {}

    def owners(self) -> Iterator[str]:
        return self._spread.owners()

    def is_tied(self, key: str) -> bool:
        return key in self._spread.sure

    def one(self, key: str, is_new: bool, fallback: Named) -> Named:
        """Where a part can have only one tie, and has the fallback without any."""
        if sure := self._spread.sure.get(key):
            return sure[0] if len(sure) == 1 else self.any_of(sure)
        shares = self._spread.maybe(key, is_new)
        # No part is tied twice, so as many ties as there are candidates leave none out.
        is_tied = any(each.is_closed and len(each.items) == len(each.keys) for each in shares)
        return self.any_of([*map(self._of_share, shares), *[fallback] * (not is_tied)]) if shares else fallback

    def all(self, key: str, is_new: bool, own: Named) -> Named:
        """Where each tie adds to what the part names itself."""
        sure = [own, *self._spread.sure.get(key, ())]
        shared = list(map(self._of_share, self._spread.maybe(key, is_new)))
        keys = self._join.keys(each.sure for each in sure)
        maybe = self._join.keys(each.maybe for each in (*sure, *shared))
        return Named(keys, maybe, next((each.unseen for each in (*sure, *shared) if each.unseen), ""))

    def _of_share(self, share: Share[Named]) -> Named:
        if id(share) not in self._merged:
            self._merged[id(share)] = self.any_of(share.items, may_be_sure=False)
        return self._merged[id(share)]

    def any_of(self, options: list[Named], may_be_sure: bool = True) -> Named:
        keys = self._join.keys(keys for each in options for keys in (each.sure, each.maybe))
        unseen = next((each.unseen for each in options if each.unseen), "")
        return Named(keys) if may_be_sure and len(keys) == 1 and not unseen else Named((), keys, unseen)
