"""What the Helm releases of Karpenter and the load balancer controller have in common."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from eksready.model import configuration
from eksready.model.timeouts import Timeouts
from eksready.model.unknown import Unknown
from eksready_cdktf import arguments, helm_values, terraform
from eksready_cdktf.addon import Addon
from eksready_cdktf.helm_release import HelmRelease

AddRelease = Callable[..., HelmRelease]
"""A cluster's ``add_helm_release``."""

OBJECTS_CHART = Path(__file__).with_name("own_charts") / "objects"


class ChartOptions(TypedDict, total=False):
    """The keyword options for a controller's chart."""

    version: str | None
    """The chart's exact version. Default: the one that docs/helm.md gives."""
    values: helm_values.Values
    """They win over ours."""
    repository: str | Path | None
    """An ``https://`` or ``oci://`` mirror, or a folder with a folder for each chart. Default: the publisher's."""
    repository_username: str | None
    repository_password: str | None
    image_repository: str | None
    """A mirror of the controller's image, without a tag. A VPC with no NAT needs one. Default: the chart's."""
    after: Sequence[Addon | HelmRelease | str | terraform.Dependable]
    timeouts: Timeouts | None
    adopt: bool
    """Take over a release of this name that exists. Default: False."""


@dataclass(frozen=True)
class Source:
    """Where a controller's charts come from, and what the user has said of them."""

    owner: str
    add: AddRelease
    namespace: str
    options: ChartOptions
    default_repository: str
    default_version: str

    def __post_init__(self) -> None:
        for key in self.options:
            arguments.one_of(f"{self.owner}: an option", key, ChartOptions.__annotations__)
        if (image := self.options.get("image_repository")) is not None:
            expected = "a registry and a path with no tag, such as 'registry.example.com/controller'"
            arguments.matching(f"{self.owner}: image_repository", image, r"[\w.-]+(:\d+)?(/[\w.-]+)+", expected)

    def release(self, chart: str, values: helm_values.Values) -> HelmRelease:
        """It is named after its chart, as the publisher's own instructions have it."""
        repository, version = self.options.get("repository"), self.options.get("version")
        where: dict[str, Any]
        if repository is not None and _is_folder(repository):
            where = {"chart": Path(repository, chart), "version": version}
        else:
            where = {
                "chart": chart,
                "repository": self.default_repository if repository is None else repository,
                "version": self.default_version if version is None else version,
                "repository_username": self.options.get("repository_username"),
                "repository_password": self.options.get("repository_password"),
            }
        return self._release(chart, values, where)

    def objects(self, name: str) -> HelmRelease:
        """A release of our own chart, whose values are set later."""
        return self._release(name, None, {"chart": OBJECTS_CHART})

    def image(self, *path: str) -> dict[str, Any]:
        """The values that name the mirror, at the chart's ``path`` for it."""
        values: Any = self.options.get("image_repository")
        for key in reversed(path):
            values = {key: values} if values else {}
        return dict(values)

    def unreachable_image(self, *path: str) -> list[str]:
        """The error for a VPC that has no way to the internet, unless the image is mirrored."""
        found: Any = helm_values.merged(
            [self.image(*path), *helm_values.checked(self.owner, self.options.get("values"))]
        )
        for key in path:
            found = found.get(key) if isinstance(found, dict) else found
        if found is not None and not (isinstance(found, str) and found.startswith("public.ecr.aws/")):
            return []
        return [
            f"{self.owner}: its image is in ECR Public, which a VPC with no NAT cannot reach. Copy it to ECR in your "
            "account, or make a pull-through cache there, and write image_repository."
        ]

    def other_service_account(self, name: str) -> list[str]:
        """The error for values that run the pods as anyone but ``name``, who alone gets the role."""
        values = helm_values.merged(helm_values.checked(self.owner, self.options.get("values")))
        given = None if isinstance(values, Unknown) else configuration.lookup(values, ("serviceAccount", "name"))
        if not given or given == name or terraform.has_tokens(given):
            return []
        return [
            f"{self.owner}: its role goes to the service account {name}, and values names {given!r}, whose pods could "
            "not call AWS. Leave out serviceAccount.name."
        ]

    def _release(self, name: str, values: helm_values.Values, where: dict[str, Any]) -> HelmRelease:
        shared = {key: value for key, value in self.options.items() if key in ("after", "timeouts", "adopt")}
        return self.add(name, namespace=self.namespace, values=values, **shared, **where)


def take_over_objects(release: HelmRelease) -> None:
    """For CRDs that came from a chart's ``crds`` folder, and so belong to no release. Provider 2 cannot do it."""
    release.resource.add_override("take_ownership", None if release._provider._is_version_2 else True)


def _is_folder(repository: object) -> bool:
    if isinstance(repository, str):
        return bool(repository) and not (terraform.has_tokens(repository) or re.match(r"[\w+]+://", repository))
    return isinstance(repository, Path)
