"""Writes a table of facts."""

import json
from functools import partial

from eksready.catalogue.facts import FOLDER, Table

_compact = partial(json.dumps, separators=(",", ":"), sort_keys=True)


def text_of(table: Table) -> str:
    """The same facts give the same bytes. Each row is one line, so that a refresh makes a short diff."""
    rows = ",\n".join(f"{_compact(key)}:{_compact(row)}" for key, row in sorted(table.rows.items()))
    return f'{{"as_of":{_compact(table.as_of)},\n"source":{_compact(table.source)},\n"rows":{{\n{rows}\n}}}}\n'


def is_current(name: str, table: Table) -> bool:
    path = FOLDER / f"{name}.json"
    return path.exists() and path.read_text(encoding="utf-8") == text_of(table)


def write(name: str, table: Table) -> None:
    path = FOLDER / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text_of(table), encoding="utf-8")
