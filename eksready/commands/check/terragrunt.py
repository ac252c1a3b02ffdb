"""Where Terragrunt keeps a unit's code and plans.

It copies a unit's source to ``UNIT/.terragrunt-cache/HASH/HASH/``, and runs Terraform there or in a folder under that.
``--out-dir`` and ``--json-out-dir`` repeat the units' paths, with a ``tfplan.tfplan`` or a ``tfplan.json`` in each.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from eksready.sources.terraform.source_files import TERRAGRUNT_CACHE

OUT_FILES = ("tfplan.json", "tfplan.tfplan")
_UNIT_FILES = ("terragrunt.hcl", "terragrunt.hcl.json")


def outside_cache(folder: Path) -> Path:
    """The unit, for a folder in its cache. Any other folder is itself."""
    parts = folder.parts
    return Path(*parts[: parts.index(TERRAGRUNT_CACHE)]) if TERRAGRUNT_CACHE in parts else folder


def unit_of(plan: Path, roots: Iterable[Path]) -> Path | None:
    """The unit that a plan is in, or whose path under one of the ``roots`` its own folder repeats."""
    folder = outside_cache(plan.parent)
    if folder != plan.parent or _is_unit(folder):
        return folder
    parts = Path(os.path.relpath(folder)).parts
    for root in roots if plan.name in OUT_FILES else ():
        for start in range(parts.count(os.pardir), len(parts)):
            if _is_unit(unit := root.joinpath(*parts[start:])):
                return unit
    return None


def working_folders(unit: Path) -> list[Path]:
    """Where Terraform has run for a unit, the latest first. If its cache does not show that, where it may have."""
    initialized: list[Path] = []
    copies: list[Path] = []
    others: list[Path] = []
    for name, folders, files in os.walk(unit / TERRAGRUNT_CACHE):
        if ".terraform" in folders:
            initialized.append(Path(name))
        elif any(each in files for each in _UNIT_FILES):
            copies.append(Path(name))
        elif any(each.endswith((".tf", ".tofu", ".tf.json")) for each in files):
            others.append(Path(name))
        folders[:] = sorted(each for each in folders if not each.startswith("."))
    return sorted(initialized or copies, key=lambda each: -each.stat().st_mtime) or others


def is_working_folder(folder: Path) -> bool:
    """For a folder in a cache. Terragrunt copies the unit's own files to it."""
    return os.path.lexists(folder / ".terraform") or _is_unit(folder)


def _is_unit(folder: Path) -> bool:
    return any(os.path.lexists(folder / each) for each in _UNIT_FILES)
