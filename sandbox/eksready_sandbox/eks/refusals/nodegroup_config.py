"""A node group's sizes, labels, taints and subnets."""

import re

from eksready_sandbox.eks.errors import invalid_parameter
from eksready_sandbox.json_types import Json

_EFFECTS = ("NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE")
_RESERVED_PREFIXES = ("kubernetes.io/", "k8s.io/", "eks.amazonaws.com/")
_NAME = re.compile(r"([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]")


def check(scaling: Json, labels: dict[str, str], taints: list[Json]) -> None:
    """Judge the sizes that a group would have, and the labels and taints that it would gain."""
    low, desired, high = scaling["minSize"], scaling["desiredSize"], scaling["maxSize"]
    if low > desired:
        raise invalid_parameter(f"Minimum capacity {low} can't be greater than desired size {desired}")
    if desired > high:
        raise invalid_parameter(f"Desired capacity {desired} can't be greater than max size {high}")
    for key, value in labels.items():
        if key.startswith(_RESERVED_PREFIXES):
            raise invalid_parameter(f"Label cannot start with reserved prefixes [{', '.join(_RESERVED_PREFIXES)}]")
        _check_name(key.split("/", 1)[-1])
        _check_name(value)
    for taint in taints:
        if not taint.get("key") or taint.get("effect") not in _EFFECTS:
            raise invalid_parameter(f"A taint needs a key and one of the effects {', '.join(_EFFECTS)}.")
        _check_name(taint["key"].split("/", 1)[-1])


def check_subnets(subnets: list[Json], vpc_id: str) -> None:
    """They must be in the cluster's VPC."""
    if any(each["VpcId"] != vpc_id for each in subnets):
        raise invalid_parameter(f"Subnets specified must belong to the VPC: {vpc_id}")


def _check_name(text: str) -> None:
    if not _NAME.fullmatch(text):
        raise invalid_parameter(
            f"Invalid value: {text} : field must consist of alphanumeric characters, '-', '_' or '.', and must start "
            "and end with an alphanumeric character"
        )
