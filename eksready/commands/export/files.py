"""The files of a module, before they are written."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False


def json_file(data: Mapping[str, Any]) -> File:
    """One spelling for each value, so that a diff shows only what has changed."""
    return File(json.dumps(data, indent=2, sort_keys=True).encode() + b"\n")
