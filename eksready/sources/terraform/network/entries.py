"""Gathers the routes of each table, and the rules of each group and ACL, from all the resources that declare them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from eksready.model.changes import PlannedAction
from eksready.model.topology import ANY_OTHER, Entry, Named, Sight
from eksready.model.unknown import Unknown
from eksready.sources.terraform.network.holders import Holder
from eksready.sources.terraform.network.kinds import VPC, Kind, is_made
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.network.spread import Share, Spread
from eksready.sources.terraform.network.unread import Unread
from eksready.sources.terraform.resources import Resource

E = TypeVar("E", bound=Entry)

_MOST_UNSURE = 64
"""More than this in one part are as good as one entry of which nothing is known."""


class Gathered(NamedTuple, Generic[E]):
    key: str
    name: str
    entries: tuple[E, ...]
    sight: Sight
    removed: tuple[E, ...]


class Entries(ABC, Generic[E]):
    """A subclass says how one kind of part has its entries written, and reads one."""

    kind: Kind
    blocks: tuple[str, ...]
    """The nested blocks in which a part lists its entries. Once it exists, they also list those of other resources."""
    standalone: tuple[str, ...]
    owner_argument: str

    def __init__(self, links: Links, unread: Unread) -> None:
        self.links, self._unread = links, unread
        self._unsure: dict[int, list[E]] = {}

    @abstractmethod
    def read(self, holder: Holder, owner: Named) -> Iterable[E]:
        """Those of a nested block or a standalone resource."""

    @abstractmethod
    def unknown(self, why: Unknown, block: str = "") -> E:
        """An entry that may do anything that such a block can."""

    def defaults(self, key: str) -> Iterable[E]:
        """Those that AWS gives a new VPC's default part."""
        return ()

    def others(self) -> Iterable[tuple[Named, E]]:
        return ()

    def made_by_aws(self) -> dict[str, str]:
        """The new parts that no resource makes, with their names."""
        vpcs = (key for key, each in self.links.parts(VPC).items() if is_made(each))
        return {self.kind.default_of(key): self.kind.default_of(key) for key in vpcs}

    def gathered(self) -> Iterator[Gathered[E]]:
        made, spread = self.made_by_aws(), self._spread
        for key in {**self.managers, **made, **dict.fromkeys(spread.owners()), **self._taken}:
            manager = self.managers.get(key)
            is_new = key in made or bool(manager and is_made(manager))
            is_whole = key in made or bool(manager and manager.is_new)  # Adopting a default one empties it.
            found = [*spread.sure.get(key, ()), *self._kept(key, manager, key in made)]
            found += (x for share in spread.maybe(key, is_new) for x in self._of_share(share))
            sight = Sight.PART if not self.links.is_whole else Sight.WHOLE if is_whole else Sight.STATE
            entries = _first_of_each(found)
            before = (*self._taken.get(key, ()), *(self._former(manager) if manager else ()))
            staying = {each for each in entries if each.sure}
            yield Gathered(
                key,
                manager.address if manager else made.get(key, key),
                entries,
                sight if manager or key in made else Sight.PART,
                _first_of_each(each for each in before if each not in staying),
            )
        if spread.strays.items:
            yield Gathered(ANY_OTHER, ANY_OTHER, tuple(self._of_share(spread.strays)), Sight.PART, ())

    @cached_property
    def managers(self) -> dict[str, Resource]:
        """The resource that makes or surely adopts each part."""
        own = {key: each for key, each in self.links.parts(self.kind).items() if not each.is_data}
        return own | {owner.sure[0]: each for each, owner in self._adopters if owner.sure}

    @cached_property
    def _adopters(self) -> list[tuple[Resource, Named]]:
        return [(x, self.links.itself(x, self.kind)) for x in self.links.resources.staying(self.kind.adopter[0])]

    @cached_property
    def _maybe_adopted(self) -> Spread[Resource]:
        return Spread((owner, each) for each, owner in self._adopters if not owner.sure)

    def _kept(self, key: str, manager: Resource | None, is_made_by_aws: bool) -> Iterable[E]:
        """What a part lists itself, less what the plan takes out through another resource."""
        if manager is None:
            is_sure = not self._maybe_adopted.maybe(key, is_new=True)
            return (replace(x, sure=is_sure, is_new=True) for x in self.defaults(key)) if is_made_by_aws else ()
        listed = self._listed(manager, Named((key,)))
        before, taken = set(self._former(manager)), set(self._taken.get(key, ()))
        return (x if x in before else replace(x, is_new=True) for x in listed if x not in taken or x not in before)

    def _former(self, manager: Resource) -> Iterable[E]:
        if manager.is_new:
            return ()
        return self._listed(manager.as_it_was(), Named((manager.former("id"),)))

    def _listed(self, resource: Resource, owner: Named) -> Iterator[E]:
        for name in self.blocks:
            blocks = self.links.blocks(resource, name)
            if isinstance(blocks, Unknown):
                yield replace(self.unknown(blocks, name), sure=False)
            else:
                yield from (entry for each in blocks for entry in self.read(each, owner))

    @cached_property
    def _spread(self) -> Spread[E]:
        return Spread(self._declared())

    def _declared(self) -> Iterator[tuple[Named, E]]:
        for each in self.links.resources.staying(*self.standalone):
            owner, is_new = self.links.one(each, self.owner_argument, self.kind), each.action is not PlannedAction.KEEP
            yield from ((owner, replace(x, owner=each.address, is_new=is_new)) for x in self.read(each, owner))
        for each, owner in self._adopters:
            if not owner.sure:
                yield from ((owner, replace(x, owner=each.address, is_new=True)) for x in self._listed(each, owner))
        for owner, why in self._unread.touching(self.kind):
            yield owner, replace(self.unknown(why), is_new=True)
        yield from self.others()

    @cached_property
    def _taken(self) -> dict[str, list[E]]:
        """What standalone resources declared before the plan deletes or changes them."""
        found: dict[str, list[E]] = defaultdict(list)
        for each in (x for kind in self.standalone for x in self.links.resources.all(kind)):
            if each.action not in (PlannedAction.KEEP, PlannedAction.CREATE):
                owner = self.links.one(old := each.as_it_was(), self.owner_argument, self.kind)
                for key in owner.sure:
                    found[key] += (replace(x, owner=each.address) for x in self.read(old, owner))
        return found

    def _of_share(self, share: Share[E]) -> list[E]:
        if id(share) not in self._unsure:
            distinct = _first_of_each(share.items)
            if len(distinct) > _MOST_UNSURE:
                why = Unknown(f"{distinct[0].owner} and others were not traced")
                distinct = (replace(self.unknown(why), is_new=True),)
            self._unsure[id(share)] = [replace(each, sure=False) for each in distinct]
        return self._unsure[id(share)]


def _first_of_each(entries: Iterable[E]) -> tuple[E, ...]:
    return tuple(dict.fromkeys(entries))
