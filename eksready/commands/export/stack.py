"""Reads a stack that CDKTF or CDK Terrain has synthesized."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eksready.commands.export.files import File
from eksready.errors import InputError

_MANIFEST = "manifest.json"
_STACK = "cdk.tf.json"
_SYNTH = "`cdktf synth` or `cdktn synth`"


@dataclass(frozen=True)
class Stack:
    name: str
    body: Mapping[str, Any]
    assets: Mapping[str, File] = field(default_factory=dict)
    """By their path from the stack's folder."""
    project: Path | None = None
    """The folder that holds ``cdktf.out``."""


def read(source: Path, name: str | None = None) -> Stack:
    """``source`` is ``cdktf.out``, the project above it, one stack's folder or its ``cdk.tf.json``."""
    try:
        path = _locate(source, name)
        body, folder = _load(path), path.parent.resolve()
        if not isinstance(body.get("resource") or body.get("module"), dict):
            raise InputError(f"{path} has no resources or modules. Give the output of {_SYNTH}.")
        in_output = folder.parent.name == "stacks"
        return Stack(folder.name, body, _assets(folder), folder.parent.parent.parent if in_output else None)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Run {_SYNTH} first.") from error


def _locate(source: Path, name: str | None) -> Path:
    for output in (source, source / "cdktf.out"):
        if (output / _MANIFEST).is_file() and (output / "stacks").is_dir():
            return _stack_file(output / "stacks" / _choose(output / _MANIFEST, name))
    path = source if source.is_file() else _stack_file(source)
    if name not in (None, path.parent.resolve().name):
        raise InputError(f"{source} is not the stack {name}. Give the cdktf.out folder, or leave out --stack.")
    return path


def _stack_file(folder: Path) -> Path:
    if (folder / _STACK).is_file():
        return folder / _STACK
    if (folder / "cdk.tf").is_file():
        raise InputError(f"{folder} was synthesized as HCL. Synthesize it again without --hcl.")
    raise InputError(f"There is no synthesized stack in {folder}. Run {_SYNTH}, and give its cdktf.out.")


def _choose(manifest: Path, name: str | None) -> str:
    stacks = _load(manifest).get("stacks")
    if not stacks or not isinstance(stacks, dict) or not all(isinstance(each, dict) for each in stacks.values()):
        raise InputError(f"{manifest} lists no stacks. Synthesize it again.")
    if name is None and len(stacks) == 1:
        (name,) = stacks
    if name not in stacks:
        fault = "There are several stacks" if name is None else f"There is no stack named {name}"
        raise InputError(f"{fault}. Choose one with --stack: {', '.join(sorted(stacks))}.")
    annotations = stacks[name].get("annotations")
    for each in annotations if isinstance(annotations, list) else ():
        if isinstance(each, dict) and each.get("level") == "@cdktf/error":
            raise InputError(f"The stack {name} was synthesized with an error: {each.get('message')}")
    return str(name)


def _load(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())  # From bytes, json detects a BOM and UTF-16.
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Synthesize it again.") from error
    if not isinstance(data, dict):
        raise InputError(f"{path} is not a JSON object. Give the output of {_SYNTH}.")
    return data


def _assets(folder: Path) -> dict[str, File]:
    return {
        path.relative_to(folder).as_posix(): File(path.read_bytes(), executable=bool(path.stat().st_mode & 0o100))
        for path in sorted((folder / "assets").rglob("*"))
        if path.is_file()
    }
