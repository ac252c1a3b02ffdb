"""Tells a plan from the other files in a folder, without parsing any.

A damaged plan must count as a plan, so that it is reported. Where too little of it is left to tell, its name decides.
"""

import io
import json
import re
from enum import Enum, auto
from pathlib import Path

_HEAD = 2**14
_PIECE = 2**20
_OVERLAP = 100
_MOST_UNPACKED = 2**28
_ZIP = b"PK\x03\x04"
_FIRST_MEMBER = 30
"""Where a zip file has the name of its first member."""

_NEVER = (".tfstate", ".tfstate.backup", ".tf.json", ".tofu.json", ".tfvars.json")
_PLAN_NAME = re.compile(r"(.*\.)?(tfplan|(tf)?plan\.json)", re.IGNORECASE)
_KEYS = (
    "format_version|terraform_version|applyable|checks|complete|configuration|errored|output_changes|planned_values"
    "|prior_state|relevant_attributes|resource_changes|resource_drift|timestamp|variables"
)
_STARTS_AS_A_PLAN = re.compile(rf'\s*\{{\s*"({_KEYS})"')
_STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[]\[{"]|//|/\*)')
_ONLY_IN_A_PLAN = re.compile(r'"(planned_values|resource_changes|applyable)"\s*:|"errored"\s*:\s*true')
_PLAN_ON_A_LINE = re.compile(r'^[^{"\n]*\{\s*"format_version"', re.MULTILINE)
_ANOTHER_OUTPUT = re.compile(r'"(values|provider_schemas|valid|function_signatures)"\s*:')
"""Terraform prints a state, schemas and the like with a ``format_version`` too."""
_REPORT = re.compile(r'\s*\{\s*"(schema_version|\$schema)"')
_TIME = r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)"


class Kind(Enum):
    JSON = auto()
    BINARY = auto()
    EMPTY = auto()
    """An empty ``.json``, which is what a failed ``terraform show > FILE`` leaves. It may never have been a plan."""


def kind_of(path: Path) -> Kind | None:
    """None for a file that is not a plan."""
    if path.name.endswith(_NEVER):
        return None
    named, is_json = bool(_PLAN_NAME.fullmatch(path.name)), path.suffix.lower() == ".json"
    try:
        if not path.is_file():  # To open a pipe would wait for its writer.
            return Kind.JSON if named and not path.exists() else None
        with path.open("rb") as file:
            head = file.read(_HEAD)
            if head.startswith(_ZIP):
                return Kind.BINARY if _is_binary_plan(path, head, named) else None
            file.seek(0)
            text = io.TextIOWrapper(file, json.detect_encoding(head), "replace")
            return _kind_of_text(text, path, named, is_json)
    except OSError:
        return Kind.JSON if named or is_json else None


def made_at(path: Path, kind: Kind) -> str:
    """The time that Terraform 1.5 or later writes in a plan, and repeats in its JSON. Empty if it is not found."""
    try:
        if kind is Kind.BINARY:
            import zipfile  # Deferred: it loads three compressors.

            with zipfile.ZipFile(path) as archive, archive.open("tfplan") as member:
                # Field 21 of the plan's protocol buffer, 20 bytes long.
                found = re.findall(b"\xaa\x01\x14" + _TIME.encode(), member.read(_MOST_UNPACKED))
            return str(found[-1].decode()) if found else ""
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _HEAD))
            tail = file.read().replace(b"\0", b"").decode(errors="replace")
        # Only scalars follow the plan's own, so this is no attribute of a resource.
        match = re.search(rf'"timestamp":\s*"{_TIME}"[^][{{}}]*}}\s*$', tail)
        return match[1] if match else ""
    except Exception:  # Each compressor has errors of its own. Reading the plan will say what is wrong with it.
        return ""


def _is_binary_plan(path: Path, head: bytes, named: bool) -> bool:
    import zipfile  # Deferred: it loads three compressors.

    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return named or head.startswith(b"tfplan", _FIRST_MEMBER)
    # A CI artifact may be a zip of a file named tfplan.
    return "tfplan" in members and ("tfstate" in members or path.suffix != ".zip")


def _kind_of_text(text: io.TextIOWrapper, path: Path, named: bool, is_json: bool) -> Kind | None:
    head, says_plan = text.read(_HEAD), "plan" in path.name.lower()
    if _REPORT.match(head):
        return None
    if not head.strip() and is_json:
        return Kind.EMPTY
    if says_plan and re.match(r'(?s)\s*\{.*"encrypted_data"\s*:', head):
        return Kind.BINARY  # Only OpenTofu can show it.
    if named:
        return Kind.JSON if head.strip() else Kind.BINARY
    if _STARTS_AS_A_PLAN.match(head):
        is_cut_off = '"format_version"' in head and not _ANOTHER_OUTPUT.search(head) and not _is_whole(head)
        return Kind.JSON if is_cut_off or _has(_ONLY_IN_A_PLAN, head, text) else None
    # A wrapper's lines may come first.
    wrapped = _PLAN_ON_A_LINE.search(head) or not _STARTS_AS_JSON.match(head)
    return Kind.JSON if is_json and wrapped and _has(_ONLY_IN_A_PLAN, head, text) else None


def _is_whole(head: str) -> bool:
    return len(head) < _HEAD and head.count("{") <= head.count("}")


def _has(pattern: re.Pattern[str], head: str, rest: io.TextIOWrapper) -> bool:
    while not pattern.search(head):
        if not (piece := rest.read(_PIECE)):
            return False
        head = head[-_OVERLAP:] + piece
    return True
