"""What the user says of an add-on's workloads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eksready.analysis.scheduling_faults import toleration_fault
from eksready.catalogue import traits_of
from eksready.model import manifests
from eksready.model.installations import DEFAULT_VERSION, DescribedDeployment, Description
from eksready_cdktf import arguments, terraform


@dataclass(frozen=True)
class AddonDeployment:
    """One Deployment of an add-on that the catalogue lacks, or has wrong.

    :param name: Its name in Kubernetes.
    :param values_path: Where its ``tolerations`` and ``nodeSelector`` sit in the add-on's configuration, such as
        ``"controller"`` or ``"a.b"``. Default: at the top.
    :param tolerations: Those that it has by default, as Kubernetes writes them. A list in the configuration replaces
        them, so they are repeated there. Default: none.
    """

    name: str
    values_path: str = ""
    tolerations: Sequence[Mapping[str, Any]] = ()

    def __post_init__(self) -> None:
        owner = f"AddonDeployment {self.name}"
        if terraform.has_tokens([self.name, self.values_path]):
            raise ValueError("AddonDeployment: synth has to know the name and the path. Write plain text.")
        arguments.matching("AddonDeployment: name", self.name, r"[a-z0-9][a-z0-9.-]*", "a Kubernetes name")
        path = r"([\w-]+(\.[\w-]+)*)?"
        arguments.matching(f"{owner}: values_path", self.values_path, path, "keys joined by dots, such as 'a.b'")
        for each in arguments.items(f"{owner}: tolerations", self.tolerations, "[{'key': 'a', 'operator': 'Exists'}]"):
            if fault := toleration_fault(each):
                raise ValueError(f"{owner}: the toleration {each!r} cannot be used: {fault}.")


def checked_description(
    name: str, namespace: str | None, deployments: Sequence[AddonDeployment], before_compute: bool
) -> Description | None:
    owner, example = f"Add-on {name}", '[AddonDeployment("operator")]'
    items = arguments.items(f"{owner}: deployments", deployments, example)
    if not all(isinstance(each, AddonDeployment) for each in items):
        raise ValueError(f"{owner}: deployments is {deployments!r}. Write a list such as {example}.")
    if not arguments.flag(f"{owner}: before_compute", before_compute) and not items:
        return None
    listed = traits_of(name)
    if listed.core:
        raise ValueError(f"{owner}: the catalogue knows it. Remove deployments and before_compute.")
    if before_compute and (items or listed.deployments(DEFAULT_VERSION)):
        raise ValueError(f"{owner}: a Deployment cannot run before there are nodes. Remove before_compute.")
    described = tuple(
        DescribedDeployment(x.name, tuple(filter(None, x.values_path.split("."))), manifests.tolerations(x.tolerations))
        for x in items
    )
    return Description(namespace or listed.namespace or "kube-system", described, before_compute)
