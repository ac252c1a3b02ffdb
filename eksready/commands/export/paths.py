"""Keeps the paths in a module true wherever the module is copied."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any

from eksready.errors import InputError

_ABSOLUTE = r"(?:/|~/|[A-Za-z]:[\\/])"
# In a module, each of these would be the caller's folder.
_STACKS_FOLDER = r"(?:\.|\$\{path\.(?:root|cwd)\})/"
_READS_A_FILE = rf'\b(?:file(?:base64|exists|md5|set|sha\d+|base64sha\d+)?|templatefile)\(\s*"{_ABSOLUTE}'

Where = tuple[str, ...]


def portable(body: dict[str, Any], assets: Iterable[str], folders: Iterable[PurePath]) -> dict[str, Any]:
    """Finds assets from the module's folder, and refuses a path into ``folders``, which are this machine's."""
    asset_folders = sorted({"/".join(name.split("/")[:2]) + "/" for name in assets})
    asset = re.compile(rf"(?<![\w./-])(?:{_STACKS_FOLDER})?(?={'|'.join(map(re.escape, asset_folders)) or '(?!)'})")
    # Only a whole string or a whole argument counts: a node's start-up script may well mention /app or /root.
    inside = (rf'(?:^|[(,]\s*"){re.escape(str(each))}(?:[\\/"]|$)' for each in folders if each.name)
    local = re.compile("|".join((_READS_A_FILE, *inside)))

    def visit(where: Where, text: str) -> str:
        is_source = len(where) == 3 and where[::2] == ("module", "source")
        if local.search(text) or (is_source and re.match(rf"{_ABSOLUTE}|\.\./", text)):
            raise InputError(
                f"{'.'.join(where)} holds a path on the machine that synthesized it. "
                "Ship the file as a TerraformAsset, or take the path as a TerraformVariable."
            )
        # A module's source is already relative to the module that calls it, and neither takes a template.
        return text if is_source or where[0] == "variable" else asset.sub("${path.module}/", text)

    return dict(_map_text(body, (), visit))


def _map_text(value: Any, where: Where, visit: Callable[[Where, str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(item, (*where, key), visit) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, where, visit) for item in value]
    return visit(where, value) if isinstance(value, str) else value
