"""Chooses one file for a plan that a folder has more than once: as binary and JSON, or in two Terragrunt caches."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from eksready.commands.check import sniffing, terragrunt
from eksready.commands.check.sniffing import Kind
from eksready.frozen import frozen

_USUAL_STEMS = ("plan", "tfplan")


@frozen
class Candidate:
    """A file that holds a plan."""

    path: Path
    kind: Kind
    unit: Path | None

    @property
    def folder(self) -> Path:
        return terragrunt.outside_cache(self.path.parent)

    @property
    def stem(self) -> str:
        """``dev.tfplan``, ``dev.json`` and ``dev.tfplan.json`` have one, and so have ``tfplan`` and ``plan.json``."""
        words = self.path.name.split(".")
        while words and words[-1] in ("json", "out", "bin", "binary", *_USUAL_STEMS):
            words.pop()
        return ".".join(words)

    @cached_property
    def made_at(self) -> str:
        return sniffing.made_at(self.path, self.kind)

    @property
    def saved_at(self) -> float:
        try:
            return self.path.stat().st_mtime
        except OSError:
            return float("inf")  # So it is read, and the failure is reported.


def distinct(candidates: Iterable[Candidate]) -> tuple[list[Candidate], list[str]]:
    """One for each plan, and a sentence on each file that is passed over for being out of date."""
    by_owner = defaultdict(list)
    for each in _latest_copies(candidates):
        by_owner[os.path.normpath(each.unit or each.folder)].append(each)
    chosen, notes = [], []
    for members in by_owner.values():
        dropped = set()
        for binary, shown in _pairs(members):
            # The JSON needs no Terraform, and no initialized folder.
            is_stale = _is_stale(shown, binary)
            dropped.add(shown if is_stale else binary)
            notes += [f"{shown.path} is older than {binary.path}, which is checked in its place."] if is_stale else []
        chosen += [each for each in members if each not in dropped]
    return chosen, notes


def _latest_copies(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """A cache keeps a folder for each source that its unit has had, each with copies of the unit's own files."""
    copies = defaultdict(list)
    for each in candidates:
        inside = each.path.relative_to(each.folder).parts[3:]
        is_own = not inside or terragrunt.is_working_folder(each.path.parent)
        copies[each.folder, (each.path.name,) if is_own else inside].append(each)
    for found in copies.values():
        yield _latest(found) if found[1:] else found[0]


def _latest(copies: list[Candidate]) -> Candidate:
    dated = all(each.made_at for each in copies)
    return max(copies, key=lambda each: (each.made_at if dated else "", each.saved_at))


def _pairs(members: list[Candidate]) -> Iterator[tuple[Candidate, Candidate]]:
    """Each binary plan with the JSON that is named after it, or else with the one that has its time."""
    shown = [each for each in members if each.kind is not Kind.BINARY]
    alone = []
    for binary in (each for each in members if each.kind is Kind.BINARY):
        named = [each for each in shown if (each.folder, each.stem) == (binary.folder, binary.stem)]
        if named:
            shown.remove(named[0])
            yield binary, named[0]
        else:
            alone.append(binary)
    for binary in alone if shown else ():
        same = [each for each in shown if binary.made_at and each.made_at == binary.made_at]
        # Plans that were made side by side may share their second.
        if len(same) == 1 and sum(each.made_at == binary.made_at for each in alone) == 1:
            yield binary, same[0]


def _is_stale(shown: Candidate, binary: Candidate) -> bool:
    """The plans' own times outrank those of their files, which a download or a checkout resets."""
    if shown.made_at and binary.made_at:
        return shown.made_at < binary.made_at
    return shown.saved_at < binary.saved_at
