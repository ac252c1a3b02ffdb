"""What the name of an EC2 instance type, or of an AMI type, says about it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from eksready.model.scheduling import ResourceList
from eksready.model.unknown import Maybe, Unknown

_NAME = re.compile(r"(?P<series>[a-z]+)(?P<generation>\d+)(?P<options>[a-z0-9-]*)\.(?P<size>[a-z0-9-]+)")
_ACCELERATED = frozenset({"p", "g", "gr", "inf", "trn", "dl", "vt", "f"})
_GIB_PER_CPU = {"c": 2, "m": 4, "r": 8}
_BURSTABLE_GIB = {"nano": 0.5, "micro": 1, "small": 2, "medium": 4, "large": 8, "xlarge": 16, "2xlarge": 32}
_MOST_PODS = 110
# The least that the kubelet keeps for itself on EKS's images.
_RESERVED = ResourceList(millicpu=60, memory=255 * 2**20)


@dataclass(frozen=True)
class InstanceType:
    architecture: Maybe[str]
    capacity: Maybe[ResourceList]
    """An upper bound on what pods can have."""
    accelerator: bool = False


def pod_slots(name: str) -> int | None:
    """The VPC CNI's limit without prefix delegation, for the types small enough that add-ons alone can reach it."""
    family, _, size = name.partition(".")
    if family not in ("t2", "t3", "t3a", "t4g"):
        return None
    return {"nano": 4, "micro": 4, "small": 8 if family == "t3a" else 11}.get(size)


def image_architecture(ami_type: str) -> str:
    """Empty for a custom image."""
    return "arm64" if "ARM_64" in ami_type else "amd64" if "x86_64" in ami_type else ""


@lru_cache(maxsize=1024)
def describe(name: str) -> InstanceType:
    unknown = Unknown(f"the size of instance type {name} is not known")
    match = _NAME.fullmatch(name)
    if not match:
        return InstanceType(unknown, unknown)
    series, size = match["series"], match["size"]
    arm = match["options"].startswith("g") or "-gb" in match["options"] or series == "a"
    multiple = re.fullmatch(r"(\d{0,3})xlarge", size)
    cpus = 4 * int(multiple[1] or 1) if multiple else {"medium": 1, "large": 2}.get(size)
    capacity: Maybe[ResourceList] = unknown
    if series == "t" and size in _BURSTABLE_GIB:
        capacity = ResourceList(1000 * max(cpus or 2, 2), int(_BURSTABLE_GIB[size] * 2**30), _MOST_PODS) - _RESERVED
    elif cpus and series in _GIB_PER_CPU and int(match["generation"]) >= 5 and name[:3] != "c5n":
        capacity = ResourceList(1000 * cpus, cpus * _GIB_PER_CPU[series] * 2**30, _MOST_PODS) - _RESERVED
    return InstanceType("arm64" if arm else "amd64", capacity, series in _ACCELERATED)
