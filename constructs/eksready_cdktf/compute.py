"""What the kinds of compute have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from eksready.analysis import instances
from eksready.model import compute, scheduling
from eksready.model.unknown import Maybe, Unknown
from eksready_cdktf import arguments, terraform
from eksready_cdktf.binding import TerraformResource, eks_cluster
from eksready_cdktf.taint import Taint

T = TypeVar("T")

_MOST_TAINTS = 50
_MOST_NODES = 10_000


@dataclass(frozen=True)
class Site:
    """The cluster, as its compute sees it."""

    name: str
    version: str
    resource: eks_cluster.EksCluster
    subnet_ids: Sequence[str]
    routes: Sequence[TerraformResource]


@dataclass(frozen=True)
class Supply:
    """One group or profile, as the sequencing sees it."""

    resource: TerraformResource
    model: compute.NodeGroup | compute.FargateProfile
    fingerprint: Sequence[object]
    """Changes whenever the nodes may, which makes the guard run again."""


@dataclass(frozen=True)
class Nodes:
    """A group's checked options."""

    instance_types: tuple[str, ...]
    min_size: int
    max_size: int
    desired_size: int
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    architecture: str
    variant: str
    """The EKS-optimized Amazon Linux 2023 image that suits the instances: standard, nvidia or neuron."""

    @classmethod
    def checked(
        cls,
        owner: str,
        *,
        instance_types: Sequence[str],
        min_size: int,
        max_size: int | None,
        desired_size: int | None,
        labels: Mapping[str, str] | None,
        taints: Sequence[Taint],
        system: bool,
    ) -> "Nodes":
        types = arguments.strings(f"{owner}: instance_types", instance_types, '["m6i.large"]', 1)
        for each in types:
            arguments.matching(
                f"{owner}: an instance type", each, r"[a-z][a-z0-9-]*\.[a-z0-9-]+", "one like 'm6i.large'"
            )
        images = {_image_for(each) for each in types}
        if len(images) > 1:
            raise ValueError(f"{owner}: instance_types {types} need different images. Put them in separate groups.")
        arguments.whole_number(f"{owner}: min_size", min_size, 0, _MOST_NODES)
        desired = min_size if desired_size is None else desired_size
        arguments.whole_number(f"{owner}: desired_size", desired, min_size, _MOST_NODES)
        most = max(desired, 1) if max_size is None else max_size
        arguments.whole_number(f"{owner}: max_size", most, max(desired, 1), _MOST_NODES)
        mark = {compute.SYSTEM_LABEL: "true"} if system else {}
        all_labels = {**arguments.node_labels(owner, labels), **mark}
        return cls(tuple(types), min_size, most, desired, all_labels, _checked_taints(owner, taints), *images.pop())

    def model(self, name: str, resource: TerraformResource, *, managed: bool) -> compute.NodeGroup:
        taints = tuple(scheduling.Taint(each.key, each.value, each.effect) for each in self.taints)
        return compute.NodeGroup(
            name=name,
            address=terraform.address(resource),
            managed=managed,
            labels=_known(self.labels, self.labels, "labels"),
            taints=_known(taints, self._taint_texts(), "taints"),
            instance_types=_known(self.instance_types, self.instance_types, "instance types"),
            desired_size=self.desired_size,
            max_size=self.max_size,
        )

    def fingerprint(self) -> list[object]:
        sizes = [self.min_size, self.desired_size, self.max_size]
        labels = [f"{key}={value}" for key, value in self.labels.items()]
        return [*self.instance_types, *sizes, *labels, *self._taint_texts()]

    def _taint_texts(self) -> list[str]:
        return [f"{each.key}={each.value}:{each.effect}" for each in self.taints]


def _known(value: T, source: object, what: str) -> Maybe[T]:
    return Unknown(f"its {what} are known only to Terraform") if terraform.has_tokens(source) else value


def _image_for(instance_type: str) -> tuple[str, str]:
    kind = instances.describe(instance_type)
    variant = "standard"
    if instance_type.startswith(("inf", "trn")):
        variant = "neuron"
    elif instance_type.startswith(("p", "g")) and not instance_type.startswith("g4ad"):
        variant = "nvidia"
    return "arm64" if kind.architecture == "arm64" else "x86_64", variant


def _checked_taints(owner: str, taints: Sequence[Taint]) -> tuple[Taint, ...]:
    if not isinstance(taints, Sequence) or not all(isinstance(each, Taint) for each in taints):
        raise ValueError(
            f"{owner}: taints is {taints!r}. Write a list such as [Taint('dedicated', 'apps', 'NoSchedule')]."
        )
    if len({(each.key, each.effect) for each in taints}) < len(taints):
        raise ValueError(f"{owner}: two taints have the same key and effect. Keep one of them.")
    if len(taints) > _MOST_TAINTS:
        raise ValueError(f"{owner}: there are {len(taints)} taints. EKS allows {_MOST_TAINTS}.")
    return tuple(sorted(taints, key=lambda each: (each.key, each.effect)))
