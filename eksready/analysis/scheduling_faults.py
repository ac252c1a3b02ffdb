"""The tolerations, selectors, affinities and requests in an installation's values that Kubernetes would refuse."""

from collections.abc import Iterator, Mapping
from typing import Any

from eksready.analysis import releases
from eksready.catalogue import traits_of
from eksready.model import manifests
from eksready.model.configuration import Path, lookup
from eksready.model.installations import Installation
from eksready.model.releases import Release
from eksready.model.scheduling import EFFECTS
from eksready.model.unknown import Unknown


def configuration_faults(addon: Installation) -> Iterator[tuple[str, str]]:
    """The path and fault of each scheduling value that Kubernetes would refuse."""
    configuration = releases.rendered(addon) if isinstance(addon, Release) else addon.spec.configuration
    if isinstance(configuration, Unknown):
        return
    for prefix, requests in {each.prefix: each.resources_path for each in traits_of(addon).workloads}.items():
        values = lookup(configuration, prefix)
        if values is None:
            continue
        if not isinstance(values, Mapping):
            yield ".".join(prefix), "must be a mapping"
            continue
        for key, fault in _faults(values, requests):
            yield ".".join((*prefix, key)), fault


def _faults(values: Mapping[str, Any], requests: Path) -> Iterator[tuple[str, str]]:
    tolerations = values.get("tolerations")
    if isinstance(tolerations, list):
        for index, item in enumerate(tolerations):
            if fault := toleration_fault(item):
                yield f"tolerations[{index}]", fault
    elif tolerations is not None:
        yield "tolerations", "must be a list"
    for key in ("nodeSelector", "podLabels"):
        labels = values.get(key) or {}
        if not isinstance(labels, Mapping) or not all(isinstance(value, str) for value in labels.values()):
            yield key, "must be a mapping whose values are strings"
    try:
        terms = manifests.required_affinity(values.get("affinity"))
        if not all(isinstance(each.key, str) and isinstance(each.operator, str) for term in terms for each in term):
            raise TypeError
    except (AttributeError, KeyError, TypeError):
        yield "affinity", "must be a Kubernetes affinity, with a key and an operator in each expression"
    try:
        manifests.resources((lookup(values, requests) or {}).get("requests") or {})
    except (AttributeError, ValueError):
        yield ".".join((*requests, "requests")), "must map cpu and memory to quantities, such as 100m and 64Mi"


def toleration_fault(item: object) -> str:
    if not isinstance(item, Mapping):
        return "must be a mapping"
    for key in ("key", "operator", "value", "effect"):
        if not isinstance(item.get(key), str | None):
            return f"its {key} must be a string"
    if not isinstance(item.get("tolerationSeconds"), int | None):
        return "its tolerationSeconds must be a whole number"
    (toleration,) = manifests.tolerations([item])
    if toleration.effect in EFFECTS:
        return f"{toleration.effect} is how a node group spells it; a toleration needs {EFFECTS[toleration.effect]}"
    if toleration.effect not in ("", *EFFECTS.values()):
        return "its effect must be NoSchedule, NoExecute or PreferNoSchedule"
    if toleration.operator not in ("Equal", "Exists", "Gt", "Lt"):
        return "its operator must be Equal or Exists"
    if toleration.operator == "Exists" and toleration.value:
        return "with the operator Exists it must have no value"
    if toleration.operator != "Exists" and not toleration.key:
        return "with no key its operator must be Exists"
    return ""
