"""The TOML of a suppressions file. It is a module of its own, since most checks have no such file to load it for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from eksready.commands.check import toml_files
from eksready.errors import InputError

SCHEMA_VERSION = 1


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    """One ``[[suppress]]`` table, as it is written."""

    rule: str
    address: str
    reason: str

    def __post_init__(self) -> None:
        for key, text in msgspec.structs.asdict(self).items():
            if not text.strip():
                raise ValueError(f"its {key} is missing")


class _File(msgspec.Struct, forbid_unknown_fields=True):
    suppress: tuple[Any, ...] = ()


def entries(path: Path) -> Iterator[tuple[str, Entry]]:
    """Each after its place in the file, for a message. Raises InputError."""
    for number, table in enumerate(_tables(path), start=1):
        where = f"{path}, suppression {number}"
        try:
            yield where, msgspec.convert(table, Entry)
        except msgspec.ValidationError as error:
            advice = "Give it a rule, an address and a reason, each one text in quotes, and nothing else."
            raise InputError(f"{where}: {error}. {advice}") from None


def _tables(path: Path) -> tuple[Any, ...]:
    twice = "begin each suppression with its own [[suppress]]"
    data = toml_files.read(path, "a suppressions file", SCHEMA_VERSION, if_twice=twice)
    try:
        return msgspec.convert(data, _File).suppress
    except msgspec.ValidationError as error:
        advice = "After schema_version, begin each suppression with [[suppress]], in double brackets."
        raise InputError(f"{path} is not a suppressions file: {error}. {advice}") from None
