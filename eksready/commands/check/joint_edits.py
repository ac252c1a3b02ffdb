"""Fixes that would change the same lines are written as one, since the second would undo the first."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from eksready.model.fixes import Edit


class Draft(NamedTuple):
    """One fix, written as if it were the only one."""

    edits: list[Edit]
    places: frozenset[Hashable] = frozenset()
    """The objects and blocks that it adds to."""


def overlapping(drafts: Sequence[Draft]) -> list[list[int]]:
    """The indexes of each set of two or more drafts that cannot be pasted side by side."""
    leaders = list(range(len(drafts)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    owners: dict[Hashable, int] = {}
    for index, draft in enumerate(drafts):
        for claim in (*draft.places, *(each for edit in draft.edits for each in _replaced(edit))):
            leaders[leader(index)] = leader(owners.setdefault(claim, index))
    for index, draft in enumerate(drafts):
        for edit in (each for each in draft.edits if not each.replaces):
            leaders[leader(index)] = leader(owners.get((edit.location.path, edit.location.line - 0.5), index))
    groups: dict[int, list[int]] = {}
    for index in range(len(drafts)):
        groups.setdefault(leader(index), []).append(index)
    return [each for each in groups.values() if each[1:]]


def _replaced(edit: Edit) -> Iterator[Hashable]:
    """Its lines, and the gaps between them."""
    return ((edit.location.path, edit.location.line + half / 2) for half in range(2 * edit.replaces - 1))
