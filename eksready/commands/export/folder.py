"""Writes a module into a folder that may also hold the user's files."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from eksready.commands.export.files import File, json_file
from eksready.errors import InputError
from eksready.schema_versions import refuse_newer
from eksready.text_files import replacing

RECORD = ".eksready-export.json"
"""The digest of each file that the last export wrote. Only a file that still matches may be replaced or deleted."""
SCHEMA_VERSION = 1


def write(folder: Path, files: Mapping[str, File]) -> None:
    """Changes nothing unless all of it is allowed."""
    try:
        recorded = _recorded(folder)
        for name in sorted(recorded.keys() | files.keys()):
            _check(folder, name, recorded.get(name), files.get(name))
        digests = {name: _digest(file.content) for name, file in files.items()}
        record = json_file({"schema_version": SCHEMA_VERSION, "files": digests})
        # Every draft is written before any file changes, so a full disk leaves the old module whole.
        with ExitStack() as drafts:
            # The record lands last. After an interruption each file matches either the old record or the new export.
            for name, file in ((RECORD, record), *files.items()):
                _put(folder / name, file, drafts)
            for name in recorded.keys() - files.keys():
                _delete(folder, name)
    except OSError as error:
        raise InputError(f"Cannot write the module: {error.filename or folder}: {error.strerror}.") from error


def _digest(content: bytes) -> str:
    # Git may check the files out with CRLF, which is not an edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _recorded(folder: Path) -> dict[str, str]:
    path = folder / RECORD
    if not path.exists() and not path.is_symlink():
        return {}
    with suppress(AttributeError, KeyError, RecursionError, TypeError, ValueError):
        data = json.loads(path.read_bytes())
        refuse_newer(path, data["schema_version"], SCHEMA_VERSION)
        recorded = dict(data["files"].items())
        if data["schema_version"] == SCHEMA_VERSION and not path.is_symlink() and all(map(_is_inside, recorded)):
            return recorded
    raise InputError(f"{path} is not a record that eksready export wrote. Restore it, or export to a new folder.")


def _is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name


def _check(folder: Path, name: str, recorded: str | None, wanted: File | None) -> None:
    path, advice = folder / name, "Nothing was changed. Move it away, or export to another folder."
    for part in (path, *(folder / parent for parent in Path(name).parents[:-1])):
        if part.is_symlink() or (part.exists() and part.is_dir() == (part == path)):
            raise InputError(f"{part} is in the way, and eksready export did not write it. {advice}")
    if path.exists() and _digest(path.read_bytes()) not in (recorded, wanted and _digest(wanted.content)):
        fault = "has been edited since it was exported" if recorded else "was not written by eksready export"
        raise InputError(f"{path} {fault}. {advice}")


def _delete(folder: Path, name: str) -> None:
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # The first folder that is not empty stays, and so do those above it.
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _put(path: Path, file: File, drafts: ExitStack) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_bytes() != file.content:
        path = drafts.enter_context(replacing(path, file.content))
    if file.executable:
        path.chmod(path.stat().st_mode | 0o111)
