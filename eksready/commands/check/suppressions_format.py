"""The TOML of a suppressions file. It is a module of its own, since most checks have no such file to load it for."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from eksready.errors import InputError
from eksready.schema_versions import refuse_newer
from eksready.text_files import read_text

SCHEMA_VERSION = 1

# TOML's own message says where it stopped. These say what people have usually done on that line.
_SLIPS = (
    (r"<{7}|={7}|>{7}", "That line is from a merge conflict: resolve it."),
    (r"```", "That line is a Markdown fence: remove it."),
    (r".*[\xa0\u200b\u202f]", "That line has a no-break or zero-width space: type it again."),
    (r"""\s*address\s*=\s*"[^"]*\["[^"]*"]""", "Put an address that has double quotes in single quotes."),
    (r"[^=]*=\s*[\u2018\u2019\u201c\u201d]", "That line has curly quotes: use straight ones."),
    (r"\s*(rule|address|reason)\s*=\s*[^\s'\"]", "Put the value in quotes."),
    (r"[\s-]*\w+\s*:", 'Write key = "value", with no colon.'),
)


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
    schema_version: float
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
    lines = re.split(r"\r\n?|\n", read_text(path).rstrip())
    try:
        data = tomllib.loads("\n".join(lines))
    except RecursionError:
        raise InputError(f"{path} nests too deeply to be a suppressions file.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_slip(lines, str(error))}".rstrip()) from None
    if not data:
        return ()
    version = data.get("schema_version")
    refuse_newer(path, version, SCHEMA_VERSION)
    if version != SCHEMA_VERSION:
        found = "" if version is None else f" It has {version!r}."
        raise InputError(f"{path} must begin with `schema_version = {SCHEMA_VERSION}`.{found}")
    try:
        return msgspec.convert(data, _File).suppress
    except msgspec.ValidationError as error:
        advice = "After schema_version, begin each suppression with [[suppress]], in double brackets."
        raise InputError(f"{path} is not a suppressions file: {error}. {advice}") from None


def _slip(lines: Sequence[str], error: str) -> str:
    if error.startswith("Cannot overwrite a value"):
        return "A key is given twice: begin each suppression with its own [[suppress]]."
    place = re.search(r"\(at line (\d+),", error)
    line = lines[int(place[1]) - 1] if place else lines[-1]
    return next((advice for pattern, advice in _SLIPS if re.match(pattern, line)), "")
