"""Kubernetes's JSON forms of the scheduling types, which add-on configuration uses too."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from eksready.model.scheduling import PodSpec, Requirement, ResourceList, Taint, Toleration

Json = Mapping[str, Any]

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)([KMGTPE]i|[numkMGTPE])?")
_SUFFIXES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), start=-3)},
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
}


def quantity(text: object) -> Decimal:
    match = _QUANTITY.fullmatch(str(text).strip())
    if not match:
        raise ValueError(f"{text!r} is not a Kubernetes quantity, such as 100m or 64Mi")
    return Decimal(match[1]) * _SUFFIXES[match[2] or ""]


def resources(amounts: Json) -> ResourceList:
    return _resources(str(amounts.get("cpu") or 0), str(amounts.get("memory") or 0), str(amounts.get("pods") or 0))


@lru_cache(maxsize=1024)  # Thousands of pods and nodes have a few sizes between them.
def _resources(cpu: str, memory: str, pods: str) -> ResourceList:
    return ResourceList(math.ceil(quantity(cpu) * 1000), math.ceil(quantity(memory)), int(quantity(pods)))


def taints(items: Iterable[Json] | None) -> tuple[Taint, ...]:
    return tuple(Taint(item["key"], item.get("value") or "", item["effect"]) for item in items or ())


def tolerations(items: Iterable[Json] | None) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(
            key=item.get("key") or "",
            operator=item.get("operator") or "Equal",
            value=item.get("value") or "",
            effect=item.get("effect") or "",
            seconds=item.get("tolerationSeconds"),
        )
        for item in items or ()
    )


def toleration_manifests(items: Iterable[Toleration]) -> list[dict[str, Any]]:
    manifests = []
    for item in items:
        fields = {"key": item.key, "operator": item.operator, "value": item.value, "effect": item.effect}
        manifest: dict[str, Any] = {name: value for name, value in fields.items() if value}
        if item.seconds is not None:
            manifest["tolerationSeconds"] = item.seconds
        manifests.append(manifest)
    return manifests


def requirements(items: Iterable[Json] | None, *, is_field: bool = False) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(item["key"], item["operator"], tuple(map(str, item.get("values") or ())), is_field)
        for item in items or ()
    )


def required_affinity(affinity: Json | None) -> tuple[tuple[Requirement, ...], ...]:
    node_affinity = (affinity or {}).get("nodeAffinity") or {}
    required = node_affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}
    return tuple(
        requirements(term.get("matchExpressions")) + requirements(term.get("matchFields"), is_field=True)
        for term in required.get("nodeSelectorTerms") or ()
    )


def container_requests(block: Json | None) -> ResourceList:
    """A container's ``resources``. A limit with no request stands in for it."""
    block = block or {}
    return resources({**(block.get("limits") or {}), **(block.get("requests") or {})})


def pod_requests(spec: Json) -> ResourceList:
    """What the scheduler reserves: the greater of start-up and steady state, sidecars included in both."""
    sidecars = peak = ResourceList()
    for container in spec.get("initContainers") or ():
        during = sidecars + container_requests(container.get("resources"))
        if container.get("restartPolicy") == "Always":
            sidecars = during
        peak = _greater(peak, during)
    steady = sum((container_requests(each.get("resources")) for each in spec.get("containers") or ()), sidecars)
    return _greater(peak, steady) + resources(spec.get("overhead") or {}) + ResourceList(pods=1)


def _greater(first: ResourceList, second: ResourceList) -> ResourceList:
    return ResourceList(max(first.millicpu, second.millicpu), max(first.memory, second.memory))


def pod_spec(namespace: str, template: Json) -> PodSpec:
    """Reads a pod, or a workload's pod template."""
    metadata, spec = template.get("metadata") or {}, template["spec"]
    return PodSpec(
        namespace=namespace,
        labels=metadata.get("labels") or {},
        tolerations=tolerations(spec.get("tolerations")),
        node_selector=spec.get("nodeSelector") or {},
        affinity=required_affinity(spec.get("affinity")),
        requests=pod_requests(spec),
        privileged=any((each.get("securityContext") or {}).get("privileged") for each in spec.get("containers") or ()),
        avoids_fargate=(metadata.get("annotations") or {}).get("eks.amazonaws.com/compute-type") == "ec2",
    )
