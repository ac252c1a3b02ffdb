"""What the root module's own files say of resources that the state does not have yet.

Terraform saves its state only now and then, so for much of an apply the state lacks what that apply imports.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_IMPORT_BLOCK = re.compile(r"^\s*import\s*\{(.*?)(?=^\}|^\s*import\s*\{|\Z)", re.MULTILINE | re.DOTALL)
_TO = re.compile(r"^\s*to\s*=(.*)", re.MULTILINE)
_LITERAL_ID = re.compile(r'^\s*id\s*=\s*"([^"\\]*)"\s*$', re.MULTILINE)


def may_import(folder: Path, kind: str, identifier: str) -> bool:
    """Whether an import block for this type of resource has this id, or one that only Terraform can work out."""
    return any(
        re.search(rf"\b{kind}\.", address) and (given in ("", identifier) or "${" in given or "%{" in given)
        for address, given in _imports(folder)
    )


def addresses(folder: Path, kind: str, argument: str, value: str) -> list[str]:
    """The resources in a synthesized stack that give an argument this very value."""
    found = []
    with contextlib.suppress(AttributeError, OSError):  # JSON that people write may have lists in place of objects.
        for document in _documents(folder):
            blocks = document.get("resource", {}).get(kind, {})
            found += [f"{kind}.{name}" for name, block in blocks.items() if block.get(argument) == value]
    return found


def _imports(folder: Path) -> Iterator[tuple[str, str]]:
    """Each block's address and id. The id is empty unless it is plain text."""
    for text in _texts(folder, ".tf", ".tofu"):
        for body in _IMPORT_BLOCK.findall(text):
            yield " ".join(_TO.findall(body)), next(iter(_LITERAL_ID.findall(body)), "")
    for document in _documents(folder):
        blocks = document.get("import") or []
        for block in blocks if isinstance(blocks, list) else [blocks]:
            yield str(block.get("to")), str(block.get("id") or "")


def _documents(folder: Path) -> Iterator[dict[str, Any]]:
    for text in _texts(folder, ".tf.json", ".tofu.json"):
        with contextlib.suppress(ValueError):  # Terraform has read the others, so this is one that it ignores.
            if isinstance(document := json.loads(text), dict):
                yield document


def _texts(folder: Path, *endings: str) -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        if path.name.endswith(endings) and not path.name.startswith(".") and path.is_file():
            yield path.read_text(encoding="utf-8-sig", errors="replace")
