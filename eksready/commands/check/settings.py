"""``eksready.toml``, whose ``[check]`` table holds defaults for the long options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from eksready.errors import InputError

FILE_NAME = "eksready.toml"
SCHEMA_VERSION = 1

_TABLE = "check"
_PATHS = ("source", "baseline", "lock", "suppressions")
# A pull request can change the file, and the job that checks it may hold credentials.
_REFUSED = {
    "output": "make the check write files",
    "live": "make the check use the job's credentials",
    "snapshot": "choose the cluster that it is judged against",
    "aws-only": "change what --live reads",
    "verbose": "add to the job's log",
    "config": "lead to another such file",
}


def find() -> Path | None:
    return Path(FILE_NAME) if os.path.lexists(FILE_NAME) else None


def load(path: Path, choices: Mapping[str, Sequence[str]]) -> dict[str, str | Path]:
    """By long option. ``choices`` has the options that take one of some words. Raises InputError."""
    from eksready.commands.check import toml_files  # Deferred: most checks have no such file.

    data = toml_files.read(path, "a settings file", SCHEMA_VERSION, if_twice="keep one")
    table, keys = data.pop(_TABLE, {}), [*choices, *_PATHS]
    for key in data:
        advice = f"Put it under [{_TABLE}]." if key in keys else _nearest(key, [_TABLE], "The only table is")
        raise InputError(f"{path}: {key} is not known at the top of the file. {advice}")
    if not isinstance(table, dict):
        raise InputError(f"{path}: {_TABLE} must be a table. Write [{_TABLE}], in single brackets.")
    settings: dict[str, str | Path] = {}
    for key, value in table.items():
        where = f"{path}, [{_TABLE}]"
        if key in _REFUSED:
            why = f"a file that a pull request can change must not {_REFUSED[key]}"
            raise InputError(f"{where}: {key} cannot be set here, since {why}. Give --{key} on the command line.")
        if key not in keys:
            raise InputError(f"{where}: there is no setting {key}. {_nearest(key, keys, 'The settings are')}")
        if key in choices and value not in choices[key]:
            raise InputError(f"{where}: {key} is {value!r}. Write one of {', '.join(choices[key])}, in quotes.")
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise InputError(f"{where}: {key} is {value!r}. Write one path, in quotes.")
        settings[key] = value if key in choices else path.parent / value
    return settings


def _nearest(key: str, known: Iterable[str], otherwise: str) -> str:
    import difflib  # Deferred: only a slip needs it.

    close = difflib.get_close_matches(key.lower(), known, n=1)
    return f"Did you mean {close[0]}?" if close else f"{otherwise} {', '.join(known)}."
