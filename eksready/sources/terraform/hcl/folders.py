"""Where each module's files are: in a folder that ``terraform init`` has seen, or inside a binary plan."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path

from eksready.frozen import frozen
from eksready.model.references import ModulePath
from eksready.model.values import mapping, sequence
from eksready.sources.terraform.hcl.parser import SourceError
from eksready.sources.terraform.hcl.syntax import File
from eksready.sources.terraform.source_files import MOST_BYTES, TERRAGRUNT_CACHE, in_use

_EMBEDDED = "tfconfig/"


@frozen
class Folder:
    """One module's folder."""

    path: Path
    files: Callable[[], list[File]]


class OnDisk:
    planned_at = math.inf

    def __init__(self, root: Path) -> None:
        self.root = root
        self._installed: dict[str, str] = {}
        with suppress(OSError, ValueError, RecursionError):
            manifest = root / os.environ.get("TF_DATA_DIR", ".terraform") / "modules" / "modules.json"
            self._installed = _folders_in(mapping(json.loads(manifest.read_bytes())).get("Modules"))

    def folder(self, module: ModulePath, local: Path | None) -> Folder | None:
        """``local`` is where a relative ``source`` leads. None if the module is not installed."""
        installed = self._installed.get(".".join(module))
        path = local or (self.root / installed if installed else None)
        if path is None or not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for some names)
            return None
        found = relative(path)
        return Folder(found, lambda: _read(found))


class InPlan:
    """A binary plan is a zip file that holds the code of every module. ``root`` is where that code was."""

    def __init__(self, data: bytes, root: Path, timestamp: str) -> None:
        self.root = root
        self.planned_at = datetime.fromisoformat(timestamp).timestamp() + 1 if timestamp else 0
        """It has no copy of what ``file`` and ``templatefile`` read, so such a file counts only if it is older."""
        self._zip = zipfile.ZipFile(BytesIO(data))
        self._members: dict[str, dict[str, zipfile.ZipInfo]] = {}
        for each in self._zip.infolist():
            folder, _, name = each.filename.rpartition("/")
            self._members.setdefault(folder, {})[name] = each
        self._installed = _folders_in(json.loads(self._zip.read(f"{_EMBEDDED}modules.json")))

    def folder(self, module: ModulePath, local: Path | None) -> Folder | None:
        key = ".".join(module)
        if key not in self._installed:
            return None
        path, members = relative(self.root / self._installed[key]), self._members.get(f"{_EMBEDDED}m-{key}", {})
        return Folder(path, lambda: [self._file(path / name, members[name]) for name in in_use(members)])

    def _file(self, path: Path, member: zipfile.ZipInfo) -> File:
        _within_limit(path, member.file_size)
        try:
            return File(path, self._zip.read(member))
        except (zipfile.BadZipFile, zlib.error):
            raise SourceError(f"the plan's copy of {path} is damaged") from None


def original_of(file: File) -> File:
    """Terragrunt plans in a copy of a unit's folder, two levels inside its cache. The user edits the original."""
    parts = file.path.resolve().parts
    if TERRAGRUNT_CACHE in parts:
        depth = parts.index(TERRAGRUNT_CACHE)
        path = relative(Path(*parts[:depth], *parts[depth + 3 :]))
        with suppress(OSError):
            if path.stat().st_size == len(file.data) and path.read_bytes() == file.data:
                return File(path, file.data)
    return file


def relative(path: Path) -> Path:
    return Path(os.path.relpath(os.path.realpath(path)))


def _folders_in(manifest: object) -> dict[str, str]:
    entries: Iterable[dict[str, object]] = map(mapping, sequence(manifest))
    return {str(each.get("Key")): str(each.get("Dir")).replace("\\", "/") for each in entries}


def _read(folder: Path) -> list[File]:
    try:
        paths = [folder / name for name in in_use(each.name for each in folder.iterdir() if each.is_file())]
        for path in paths:
            _within_limit(path, path.stat().st_size)
        return [File(path, path.read_bytes()) for path in paths]
    except OSError as error:
        raise SourceError(f"{error.filename} cannot be read: {error.strerror}") from None


def _within_limit(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise SourceError(f"{path} is over the limit of {MOST_BYTES >> 20} MiB for a source file")
