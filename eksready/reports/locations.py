"""A place for a finding that has none, since SARIF's readers need one. The .tf files near its plan are searched."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from eksready.model.findings import Finding
from eksready.model.location import Location
from eksready.reports.sarif import Locate

_BLOCK = re.compile(r'\s*(?:resource\s+"([\w-]+)"|(module))\s+"([\w-]+)"')


def locator(places: Mapping[str, Sequence[Path]]) -> Locate:
    """Finds a resource of the root module, or the call of the module that it is in. Failing that, the plan.

    ``places`` has, for each value of ``Finding.plan``, the plan's file and then the folders that may have its code.
    """
    blocks_in = cache(_blocks_in)

    def locate(finding: Finding) -> Location:
        plan, *folders = places[finding.plan]
        block = ".".join(re.split(r"[.\[]", finding.subject)[:2])
        found = (blocks_in(each).get(block) for each in folders)
        return next(filter(None, found), Location(os.path.relpath(plan), 1))

    return locate


def _blocks_in(folder: Path) -> dict[str, Location]:
    blocks: dict[str, Location] = {}
    for path in sorted(folder.glob("*.tf")):
        try:
            lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        except OSError:
            continue
        for number, line in enumerate(lines, start=1):
            if match := _BLOCK.match(line):
                blocks.setdefault(f"{match[1] or match[2]}.{match[3]}", Location(os.path.relpath(path), number))
    return blocks
