"""Which files are a module's code. This needs no parser, so a check that finds none never loads one."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from eksready.frozen import frozen

MOST_BYTES = 16 * 2**20
STACK_FILE = "cdk.tf.json"
SAVED_PLAN = "plan"
"""What ``cdktf diff`` leaves in a stack's folder."""
TERRAGRUNT_CACHE = ".terragrunt-cache"
CODE_UNUSED = "its code was not used"
"""How the reason begins for a root or a module whose HCL could not be read, or is not the plan's."""

_ENDINGS = (".tf", ".tf.json", ".tofu", ".tofu.json")


@frozen
class Whereabouts:
    """Where a plan's code may be."""

    homes: Sequence[Path] = ()
    """The folders that may have its root module, likeliest first."""
    binary: bytes = b""
    """The plan in Terraform's own format, which has a copy."""
    timestamp: str = ""
    """When the plan was made."""

    @cached_property
    def with_code(self) -> list[Path]:
        return [each for each in dict.fromkeys(Path(os.path.realpath(x)) for x in self.homes) if _has_code(each)]

    @property
    def likely_root(self) -> Path:
        return next(iter((*self.with_code, *self.homes)), Path())


def in_use(names: Iterable[str]) -> list[str]:
    """In the order in which they are read, override files last. A ``.tofu`` file hides the ``.tf`` of its name."""
    found = {name for name in names if name.endswith(_ENDINGS) and not name.startswith(".")}
    hidden = {".tf".join(name.rsplit(".tofu", 1)) for name in found if name.endswith(_ENDINGS[2:])}
    return sorted(found - hidden, key=lambda name: (is_override(name), name))


def is_override(name: str) -> bool:
    stem = name.removesuffix(".json").rpartition(".")[0]
    return stem == "override" or stem.endswith("_override")


def _has_code(folder: Path) -> bool:
    try:
        return bool(in_use(os.listdir(folder)))  # noqa: PTH208 (only the names are needed)
    except OSError:
        return False
