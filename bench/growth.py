"""The roots in growing_roots/ at any size, each beside its plan.

A root is its `main.tf` and numbered copies of its `unit.tf`. Terraform plans it with one unit, and whatever that plan
says of the unit is repeated for the others, since Terraform would take many minutes over the large ones.
"""

import json
import shutil
from pathlib import Path
from typing import Any

_ROOTS = Path(__file__).with_name("growing_roots")
_UNIT = "unit0_"
"""Every name that belongs to the first unit starts with it."""
_MANIFEST = Path(".terraform", "modules", "modules.json")


def write_common(folder: Path) -> None:
    """The provider, the add-ons in `local.addons`, and the module `./cluster`."""
    shutil.copytree(_ROOTS / "cluster", folder / "cluster")
    shutil.copy(_ROOTS / "common.tf", folder)


def write(folder: Path, root: str, units: int) -> None:
    write_common(folder)
    shutil.copy(_ROOTS / root / "main.tf", folder)
    unit, prefixes = (_ROOTS / root / "unit.tf").read_text(), _prefixes(units)
    entries = "".join(f"    local.{each}entries,\n" for each in prefixes)
    copies = "\n".join(unit.replace(_UNIT, each) for each in prefixes)
    (folder / "units.tf").write_text(f"{copies}\nlocals {{\n  units = merge(\n{entries}  )\n}}\n")


def grow(planned: Path, folder: Path, root: str, units: int) -> None:
    """Fills `folder` as Terraform would have, given the folder in which it planned one unit."""
    write(folder, root, units)
    (folder / _MANIFEST).parent.mkdir(parents=True)
    for name in ("plan.json", _MANIFEST):
        document = _repeated(json.loads((planned / name).read_text()), _prefixes(units))
        (folder / name).write_text(json.dumps(document, separators=(",", ":")))


def _prefixes(units: int) -> list[str]:
    return [f"unit{number}_" for number in range(units)]


def _repeated(value: Any, prefixes: list[str]) -> Any:
    def copies(item: Any, name: str) -> list[Any]:
        if _UNIT not in name:
            return [_repeated(item, prefixes)]
        text = json.dumps(item)
        return [json.loads(text.replace(_UNIT, each)) for each in prefixes]

    if isinstance(value, dict):
        return dict(pair for key, item in value.items() for pair in copies([key, item], key))
    if isinstance(value, list):
        return [each for item in value for each in copies(item, _name(item))]
    return value


def _name(item: Any) -> str:
    """What an item of a list is about, in a plan or in the list of modules."""
    fields = item if isinstance(item, dict) else {}
    return str(fields.get("address") or fields.get("resource") or fields.get("Key"))
