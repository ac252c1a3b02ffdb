"""EC2's instance types, from the shipped facts or else from their names, and the architecture of an AMI type."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from eksready.catalogue import facts
from eksready.frozen import frozen
from eksready.model.scheduling import ResourceList
from eksready.model.unknown import Maybe, Unknown

_NAME = re.compile(r"(?P<series>[a-z]+)(?P<generation>\d{1,3})(?P<options>[a-z0-9-]*)\.(?P<size>[a-z0-9-]+)")
_ACCELERATORS = {
    **dict.fromkeys(("p", "g", "gr"), "nvidia"),
    **dict.fromkeys(("inf", "trn"), "neuron"),
    **dict.fromkeys(("vt", "f"), "xilinx"),
    "dl": "habana",
}
# Families that EC2 still names, and that the recording no longer describes.
_RETIRED_XEN = frozenset({"cc1", "cc2", "cg1", "cr1", "f1", "g2", "g3", "g3s", "hi1", "hs1", "p2", "p3"})
_GIB_PER_CPU = {"c": 2, "m": 4, "r": 8}
_BURSTABLE_GIB = {"nano": 0.5, "micro": 1, "small": 2, "medium": 4, "large": 8, "xlarge": 16, "2xlarge": 32}
# With prefix delegation or another CNI, even the smallest type takes this many.
_MOST_PODS = 110
# The least that the kubelet keeps for itself on EKS's images.
_RESERVED = ResourceList(millicpu=60, memory=255 * 2**20)
_NOT_LISTED = Unknown("the shipped facts do not describe its instance type")


class Row(NamedTuple):
    """An instance type as the table stores it, under its family and its size."""

    arm: bool
    cpus: int
    mebibytes: int
    nitro: bool
    accelerator: str
    efa: bool
    max_pods: int
    network_cards: int


@frozen
class InstanceType:
    architecture: Maybe[str]
    capacity: Maybe[ResourceList]
    """An upper bound on what pods can have."""
    accelerator_kind: str = ""
    """``nvidia``, ``neuron``, ``amd`` or another maker. Empty if it has no accelerator."""
    listed: bool = False
    """The shipped facts have its name. Of a few such types they have no more than that."""
    nitro: Maybe[bool] = _NOT_LISTED
    """Bare metal counts."""
    efa: Maybe[bool] = _NOT_LISTED
    max_pods: Maybe[int] = _NOT_LISTED
    """The VPC CNI's limit without prefix delegation."""
    network_cards: Maybe[int] = _NOT_LISTED

    @property
    def accelerator(self) -> bool:
        return bool(self.accelerator_kind)


def image_architecture(ami_type: str) -> str:
    """Empty for a custom image."""
    return "arm64" if "ARM_64" in ami_type else "amd64" if "x86_64" in ami_type else ""


def listed_on() -> str:
    return facts.table("instances").as_of


def names() -> list[str]:
    return [f"{family}.{size}" for family, sizes in facts.table("instances").rows.items() for size in sizes]


@lru_cache(maxsize=1024)
def describe(name: str) -> InstanceType:
    family, _, size = name.partition(".")
    sizes = facts.table("instances").rows.get(family, {})
    if not sizes.get(size):
        return replace(_from_name(name), listed=size in sizes)
    row = Row(*sizes[size])
    return InstanceType(
        architecture="arm64" if row.arm else "amd64",
        capacity=_capacity(row.cpus, row.mebibytes * 2**20),
        accelerator_kind=row.accelerator,
        listed=True,
        nitro=row.nitro,
        efa=row.efa,
        max_pods=row.max_pods,
        network_cards=row.network_cards,
    )


def _capacity(cpus: int, memory: int) -> ResourceList:
    return ResourceList(1000 * cpus, memory, _MOST_PODS) - _RESERVED


def _from_name(name: str) -> InstanceType:
    unknown = Unknown(f"the size of instance type {name} is not known")
    match = _NAME.fullmatch(name)
    if not match:
        return InstanceType(unknown, unknown)
    series, size, generation, family = match["series"], match["size"], int(match["generation"]), name.partition(".")[0]
    arm = match["options"].startswith("g") or "-gb" in match["options"] or "-vera" in match["options"] or series == "a"
    multiple = re.fullmatch(r"(\d{0,3})xlarge", size)
    cpus = 4 * int(multiple[1] or 1) if multiple else {"medium": 1, "large": 2}.get(size)
    capacity: Maybe[ResourceList] = unknown
    if series == "t" and size in _BURSTABLE_GIB:
        capacity = _capacity(max(cpus or 2, 2), int(_BURSTABLE_GIB[size] * 2**30))
    elif cpus and series in _GIB_PER_CPU and generation >= 5 and family != "c5n":
        capacity = _capacity(cpus, cpus * _GIB_PER_CPU[series] * 2**30)
    is_nitro = arm or generation >= 5 or size.startswith("metal")
    return InstanceType(
        architecture="arm64" if arm else "amd64",
        capacity=capacity,
        accelerator_kind="amd" if family == "g4ad" else _ACCELERATORS.get(series, ""),
        nitro=False if family in _RETIRED_XEN else True if is_nitro else _NOT_LISTED,
    )
