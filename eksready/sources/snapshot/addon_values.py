"""What a snapshot holds of an add-on's configuration: its keys, its switches, and the values that place its pods."""

import re
from collections.abc import Mapping
from ipaddress import ip_network
from typing import Any

from eksready.catalogue import CATALOGUE
from eksready.model import configuration
from eksready.model.iam import IRSA_ANNOTATION
from eksready.sources.snapshot import corefiles, stand_ins
from eksready.sources.snapshot.placement_fields import PLACEMENT
from eksready.sources.snapshot.shapes import PUBLIC, Encoded, Keyed, Leaf, Reduced, Withhold
from eksready.sources.snapshot.sieve import Sieve

_WORKLOADS = [each for traits in CATALOGUE.values() for each in traits.workloads]
_COUNT = re.compile(r"\d{1,5}%?")
_QUANTITY = re.compile(r"[\d.]{1,12}(m|[kKMGT]i?)?")
_KIND = re.compile(r"(?i)deployment|daemonset")
_NAME = re.compile(r"[a-z0-9.-]{1,63}")
_VARIABLES = re.compile(r"(env|\w+Env)(s|Vars)?")
_PLAIN = {
    **dict.fromkeys(("replicas", "replicaCount", "minReplicas", "maxReplicas"), _COUNT),
    **dict.fromkeys(("minAvailable", "maxUnavailable"), _COUNT),
    **{port.key: _COUNT for each in _WORKLOADS for port in each.ports or () if port.key},
    **{each.kind_key: _KIND for each in _WORKLOADS if each.kind_key},
    **dict.fromkeys(("cpu", "memory"), _QUANTITY),
    **dict.fromkeys(("nameOverride", "fullnameOverride", "serviceAccount.name"), _NAME),
    "computeType": re.compile(r"(?i)fargate|ec2"),
    IRSA_ANNOTATION: re.compile(r"arn:[\w-]+:iam::\d{12}:role/\S+"),
}
"""By its key, what a value has to look like to be kept."""


def _parsed(text: str) -> Mapping[str, Any] | None:
    try:
        return configuration.parse(text or "{}")
    except ValueError:
        return None


def _reduced(text: str, withhold: Withhold) -> Any:
    """A list stands for a text that is no configuration, and is none either."""
    values = _parsed(text)
    return [] if values is None else _kept("", "", values, withhold)


def _kept(parent: str, key: str, value: Any, withhold: Withhold) -> Any:
    if key in PLACEMENT:
        return Sieve().kept(PLACEMENT[key], value)
    if isinstance(value, list):
        return [_kept(parent, key, each, withhold) for each in value]
    if isinstance(value, Mapping):
        is_variable = _VARIABLES.fullmatch(key) and ("value" in value or "valueFrom" in value)
        if is_variable and isinstance(variable := value.get("name"), str):
            rest = {x: _kept(key, variable if x == "value" else x, value[x], withhold) for x in value if x != "name"}
            return {"name": variable, **rest}
        return {name: _kept(key, name, each, withhold) for name, each in value.items()}
    if isinstance(value, str) and key == "corefile":
        return corefiles.outline(value, withhold)
    if isinstance(value, str) and key.lower() == "no_proxy":
        return ",".join(x if _is_address(x) else stand_ins.switch_or_word(x, withhold) for x in value.split(","))
    plain = _PLAIN.get(key) or _PLAIN.get(f"{parent}.{key}")
    return value if plain and plain.fullmatch(str(value)) else stand_ins.switch_or_word(value, withhold)


def _is_address(entry: str) -> bool:
    try:
        return bool(ip_network(entry.strip().removesuffix(":80").strip("[]"), strict=False))
    except ValueError:
        return entry.strip() in ("*", "")


def withheld_from(text: str) -> list[str]:
    """The values that the snapshot lacks, and that a message may quote."""
    found: list[str] = []

    def note(value: object) -> str:
        found.append(str(value))
        return ""

    return found if _reduced(text, note) != [] else [text, *text.split()]


SHAPE = Reduced(_reduced, Encoded(Keyed(Leaf.TREE, {"corefile": PUBLIC})))
