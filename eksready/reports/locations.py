"""Where a resource is written. A plan does not say, so the Terraform files beside it are searched."""

import os
import re
from pathlib import Path

from eksready.reports.sarif import Locate

_BLOCK = re.compile(r'\s*(?:resource\s+"([\w-]+)"|(module))\s+"([\w-]+)"')


def locator(plan: Path) -> Locate:
    """Finds a resource of the root module, or the call of the module that it is in. Failing that, the plan."""
    places: dict[str, tuple[str, int]] = {}
    for path in (*sorted(plan.parent.glob("*.tf")), *sorted(Path().glob("*.tf"))):
        try:
            lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        except OSError:
            continue
        for number, line in enumerate(lines, start=1):
            if match := _BLOCK.match(line):
                places.setdefault(f"{match[1] or match[2]}.{match[3]}", (os.path.relpath(path), number))

    def locate(subject: str) -> tuple[str, int]:
        return places.get(".".join(re.split(r"[.\[]", subject)[:2]), (os.path.relpath(plan), 1))

    return locate
