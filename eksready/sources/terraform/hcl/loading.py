"""The code of each module of a plan, as far as it is there and matches."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from eksready.errors import InputError
from eksready.model.expressions import ExpressionGraph, Module
from eksready.model.references import ModulePath
from eksready.sources.terraform.hcl import matching
from eksready.sources.terraform.hcl.folders import InPlan, OnDisk
from eksready.sources.terraform.hcl.modules import Code, read_code
from eksready.sources.terraform.hcl.parser import SourceError
from eksready.sources.terraform.hcl.pending import Pending
from eksready.sources.terraform.hcl.syntax import File, Literal
from eksready.sources.terraform.source_files import STACK_FILE, TERRAGRUNT_CACHE
from eksready.text_files import read_text

_LOCAL = ("./", "../", ".\\", "..\\")
_MOST_TEXT = 2**20


class _Loaded(NamedTuple):
    code: Code
    is_downloaded: bool


class Modules:
    """Raises SourceError if the root module cannot be used. Any other module that cannot be is in ``left_out``."""

    def __init__(self, files: OnDisk | InPlan, graph: ExpressionGraph) -> None:
        self.graph, self.root, self._files = graph, files.root, files
        self.left_out: dict[ModulePath, str] = {}
        self._loaded: dict[ModulePath, _Loaded] = {}
        self._calls: Counter[Code] = Counter()
        self._by_folder: dict[Path, Code] = {}
        self._load((), files.root, graph.root, is_downloaded=False)

    def _load(self, path: ModulePath, local: Path | None, planned: Module, is_downloaded: bool) -> None:
        folder = self._files.folder(path, local)
        if folder is None:
            raise SourceError("it is not installed there: run `terraform init` or `terraform get`")
        if folder.path not in self._by_folder:
            self._by_folder[folder.path] = read_code(folder)
        code = self._by_folder[folder.path]
        if difference := next(matching.differences(code, planned), ""):
            raise SourceError(f"it does not match the plan: {difference}")
        self._loaded[path] = _Loaded(code, is_downloaded)
        self._calls[code] += 1
        for name, call in code.calls.items():
            written = call.value("source")
            source = str(written.value) if isinstance(written, Literal) else ""
            inner = code.folder / source.replace("\\", "/") if source.startswith(_LOCAL) else None
            try:
                self._load((*path, name), inner, planned.children[name], is_downloaded or inner is None)
            except SourceError as error:
                self.left_out[*path, name] = str(error)

    def code(self, path: ModulePath) -> Code | None:
        return self._loaded[path].code if path in self._loaded else None

    def is_editable(self, path: ModulePath, file: File) -> bool:
        """Whether it is the user's own, and neither downloaded nor generated."""
        is_copy = TERRAGRUNT_CACHE in file.path.resolve().parts or file.path.name == STACK_FILE
        return path in self._loaded and not self._loaded[path].is_downloaded and not is_copy

    def is_called_twice(self, path: ModulePath) -> bool:
        return path in self._loaded and self._calls[self._loaded[path].code] > 1

    def own_code(self) -> list[Code]:
        """That of each folder that the user keeps."""
        return list(dict.fromkeys(each.code for each in self._loaded.values() if not each.is_downloaded))

    def path_of(self, name: str, path: ModulePath) -> str | Pending:
        """The value of ``path.module`` or ``path.root``."""
        code = self.code(path if name == "module" else ())
        return os.path.relpath(code.folder, self.root) if code and name != "cwd" else Pending(is_set=True)

    def text_of(self, name: str, path: ModulePath) -> str | None:
        """For ``file`` and ``templatefile``. The code may be a stranger's, so only a module's own files are read."""
        try:
            file = (self.root / name).resolve()
            homes = (code.folder.resolve() for each in ((), path) if (code := self.code(each)))
            is_own = file.is_file() and any(map(file.is_relative_to, homes))
            return read_text(file, _MOST_TEXT) if is_own and file.stat().st_mtime < self._files.planned_at else None
        except (InputError, OSError, RuntimeError):
            return None
