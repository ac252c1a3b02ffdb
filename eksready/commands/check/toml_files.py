"""Reads the TOML files that people write by hand: suppressions and settings."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eksready.errors import InputError
from eksready.schema_versions import refuse_newer
from eksready.text_files import read_text

# TOML's own message says where it stopped. These say what people have usually done on that line.
_SLIPS = (
    (r"<{7}|={7}|>{7}", "That line is from a merge conflict: resolve it."),
    (r"```", "That line is a Markdown fence: remove it."),
    (r".*[\xa0\u200b\u202f]", "That line has a no-break or zero-width space: type it again."),
    (r"""\s*address\s*=\s*"[^"]*\["[^"]*"]""", "Put an address that has double quotes in single quotes."),
    (r"[^=]*=\s*[\u2018\u2019\u201c\u201d]", "That line has curly quotes: use straight ones."),
    (r'[^=]*=\s*"[^"]*\\', "A backslash in double quotes begins an escape: use single quotes, or / in a path."),
    (r"\s*(?!schema_version)[\w-]+\s*=\s*[^\s'\"]", "Put the value in quotes."),
    (r"[\s-]*[\w-]+\s*:", 'Write key = "value", with no colon.'),
)


def read(path: Path, kind: str, schema_version: int, *, if_twice: str) -> dict[str, Any]:
    """All but the ``schema_version``, which only an empty file may lack. Raises InputError.

    ``kind`` is what the file should be, and ``if_twice`` the advice for a key that is given twice.
    """
    lines = re.split(r"\r\n?|\n", read_text(path).rstrip())
    try:
        data = tomllib.loads("\n".join(lines))
    except RecursionError:
        raise InputError(f"{path} nests too deeply to be {kind}.") from None
    except ValueError as error:
        twice = str(error).startswith("Cannot overwrite a value")
        slip = f"A key is given twice: {if_twice}." if twice else _slip(lines, str(error))
        raise InputError(f"{path} is not valid TOML: {error}. {slip}".rstrip()) from None
    if not data:
        return data
    version = data.pop("schema_version", None)
    refuse_newer(path, version, schema_version)
    if version != schema_version or version is True:
        found = "" if version is None else f" It has {version!r}."
        raise InputError(f"{path} must begin with `schema_version = {schema_version}`.{found}")
    return data


def _slip(lines: Sequence[str], error: str) -> str:
    place = re.search(r"\(at line (\d+),", error)
    line = lines[int(place[1]) - 1] if place else lines[-1]
    return next((advice for pattern, advice in _SLIPS if re.match(pattern, line)), "")
