"""The facts that ship with eksready: small tables that ``make facts`` derives from public data.

They age. A lock file and the live API outrank them, and what they lack is at most a warning.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).parent


class Table(NamedTuple):
    as_of: str
    """The day on which its source was recorded, such as 2026-08-22."""
    source: str
    """Where it comes from, with the credit that is due."""
    rows: dict[str, Any]


@cache
def table(name: str) -> Table:
    """Reads ``NAME.json`` when it is first needed. The name is ours, and never the user's text."""
    return Table(**json.loads((FOLDER / f"{name}.json").read_bytes()))
