"""Where a plan comes from: a file, standard input, Terraform's binary format or a ``cdktf.out`` folder."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from eksready.errors import InputError
from eksready.garbage import loading_data
from eksready.sources.terraform import decoding
from eksready.sources.terraform.clusters import Plan, describe
from eksready.sources.terraform.decoding import HOW, HOW_FOR_A_FOLDER, MOST_BYTES, Document
from eksready.sources.terraform.source_files import SAVED_PLAN, STACK_FILE, Whereabouts
from eksready.text_files import decode, read_at_most, read_text

_ZIP = b"PK\x03\x04"
_NOT_TEXT = f"Save it whole, as UTF-8, or make it again. {HOW}"


def read_plans(source: str | Path, homes: Sequence[Path] = ()) -> tuple[Plan, ...]:
    """``-`` is standard input. Raises InputError, with what the input is and what to run, if it holds no plan.

    ``homes`` are the folders that may have the plan's root module. The first whose code matches the plan is used.
    """
    # A large plan is a million objects with no cycle among them, and looking for one would double the time.
    with loading_data():
        path = Path(source)
        if source == "-":
            return _standard_input(homes)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for some names)
            return _stacks(path)
        if path.name == STACK_FILE:
            return _stack(path)
        return _file(path, homes)


def _standard_input(homes: Sequence[Path]) -> tuple[Plan, ...]:
    name = "Standard input"
    if sys.__stdin__ is None:
        raise InputError(f"{name} is closed. Pipe a plan to it, or name a file. {HOW}")
    try:
        return _plans(sys.stdin.buffer, name, homes)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}. {HOW}") from None


def _file(path: Path, homes: Sequence[Path]) -> tuple[Plan, ...]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise _too_large(str(path))
        with path.open("rb") as file:
            return _plans(file, str(path), homes, path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. {HOW}") from None


def _limited(stream: BinaryIO, name: str) -> bytes:
    data = read_at_most(stream, MOST_BYTES)
    if data is None:
        raise _too_large(name)
    return data


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is over the limit of {MOST_BYTES >> 20} MiB for a plan. Plan a smaller stack.")


def _plans(stream: BinaryIO, name: str, homes: Sequence[Path], path: Path | None = None) -> tuple[Plan, ...]:
    documents, zipped = _documents(stream, name, homes, path)
    return tuple(describe(x, code=Whereabouts(homes, zipped, str(x.get("timestamp") or ""))) for x in documents)


def _documents(stream: BinaryIO, name: str, homes: Sequence[Path], path: Path | None) -> tuple[list[Document], bytes]:
    """With the plan's bytes, if they are a zip file."""
    data, programs = _limited(stream, name), ("terraform", "tofu")
    if not data.startswith(_ZIP):
        text = decode(data, name, _NOT_TEXT)
        del data  # Parsing is the peak of memory.
        try:
            return decoding.plans_in(text, name), b""
        except decoding.EncryptedPlanError:
            data, programs = text.encode(), ("tofu", "terraform")
    from eksready.sources.terraform import binary  # Deferred: few checks need to start a process.

    shown = decode(binary.show(data, name, path, programs, homes), name, _NOT_TEXT)
    return decoding.plans_in(shown, name), data if data.startswith(_ZIP) else b""


def _stacks(folder: Path) -> tuple[Plan, ...]:
    for pattern in (".", "stacks/*/", "*/", "cdktf.out/stacks/*/"):
        homes = [folder] if pattern == "." else sorted(folder.glob(pattern))
        if found := [each / STACK_FILE for each in homes if os.path.lexists(each / STACK_FILE)]:
            return tuple(plan for each in found for plan in _stack(each))
    raise InputError(f"{folder} is a folder with no {STACK_FILE}. {HOW_FOR_A_FOLDER}")


def _stack(path: Path) -> tuple[Plan, ...]:
    from eksready.sources.terraform import synthesized  # Deferred: most plans are not stacks.

    saved, why, name = path.with_name(SAVED_PLAN), "it has no saved plan", path.absolute().parent.name
    try:
        synth = path.stat()
        if os.path.lexists(saved):
            why = "its saved plan is older than the synth"
            if saved.stat().st_mtime >= synth.st_mtime:
                return tuple(replace(each, stack_folder=path.absolute().parent) for each in _file(saved, [path.parent]))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    if synth.st_size > MOST_BYTES:
        raise _too_large(str(path))
    return (synthesized.describe_stack(read_text(path, MOST_BYTES), path, name, why),)
