"""The lock file and the suppressions that go with each plan."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from eksready.commands.check import suppressions
from eksready.commands.check.search import PlanFile
from eksready.commands.check.suppressions import Suppression
from eksready.sources import lock
from eksready.sources.lock import Lock


class Companions:
    """A file that an option names goes with every plan. Otherwise each plan's are looked for."""

    def __init__(self, lock_file: Path | None, suppressions_file: Path | None, *, several: bool) -> None:
        self._lock_file, self._suppressions_file, self._several = lock_file, suppressions_file, several
        self._lock = lru_cache(maxsize=1)(lock.load)  # A lock file holds whole schemas.
        self._suppressions = cache(suppressions.load)
        self._used: dict[Suppression, bool] = {}

    def files(self, plan: PlanFile) -> list[Path]:
        return [*self._lock_files(plan), *self._suppressions_files(plan)]

    def lock_for(self, plan: PlanFile) -> Lock | None:
        return next(map(self._lock, self._lock_files(plan)), None)

    def suppressions_for(self, plan: PlanFile) -> list[Suppression]:
        return [each for path in self._suppressions_files(plan) for each in self._suppressions(path)]

    def note_use(self, offered: Sequence[Suppression], unused: Sequence[Suppression]) -> None:
        idle = set(unused)
        for each in offered:
            self._used[each] = self._used.get(each, False) or each not in idle

    @property
    def unused(self) -> list[Suppression]:
        """Those that matched nothing in any plan."""
        return [each for each, used in self._used.items() if not used]

    def _lock_files(self, plan: PlanFile) -> list[Path]:
        # One file in the working folder must not take the place of each environment's own.
        folders = (*plan.neighbours, Path()) if self._several else (Path(), *plan.neighbours)
        return [self._lock_file] if self._lock_file else [*_existing(folders, lock.FILE_NAME)][:1]

    def _suppressions_files(self, plan: PlanFile) -> list[Path]:
        if self._suppressions_file:
            return [self._suppressions_file]
        return [*_existing((*plan.neighbours, Path()), suppressions.FILE_NAME)]


def _existing(folders: Sequence[Path], name: str) -> Iterator[Path]:
    paths = {os.path.realpath(each): each / name for each in folders}
    return filter(os.path.lexists, paths.values())
