"""The shape of a chart's entry, and the names that its objects have in one release."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import NamedTuple

from eksready.catalogue.traits import AddonTraits, Port, WorkloadTraits, version_key
from eksready.frozen import frozen
from eksready.model.configuration import LATE, Path, lookup
from eksready.model.installations import DEPLOYMENT
from eksready.model.releases import Release
from eksready.model.unknown import Unknown, known_or

NAME_LABEL, INSTANCE_LABEL = "app.kubernetes.io/name", "app.kubernetes.io/instance"
_LONGEST_NAME = 63


class Required(NamedTuple):
    """A value without which a chart does not work."""

    paths: tuple[Path, ...]
    """The one to set, then others that will do, such as those of older versions."""
    outcome: str
    """What happens without it."""
    stops_helm: bool = False
    variable: tuple[Path, str, str] | None = None
    """The list of its container's variables, the one that will do in its place, and the version from which it won't."""


@frozen
class ChartTraits(AddonTraits):
    """What is particular to one Helm chart. Its names are those of a release that is named as ``usual_name``."""

    has_pods: bool = True
    base_name: str = ""
    """What the chart calls itself in its objects' names, if that is not its name."""
    always_prefixed: bool = False
    """A release's name goes before that even if it contains it."""
    account_path: Path = ("serviceAccount",)
    """Where the values have the service account's ``create``, ``name`` and ``annotations``."""
    namespace_path: Path = ()
    """The value that moves its objects out of the release's namespace."""
    selector_path: Path = ()
    """A node selector for all of its pods, which wins over their own. Such a chart quotes every selector's values."""
    cluster_name: Required | None = None
    crds: Required | None = None
    """The switch for CRDs that it needs and does not install by default."""
    region_paths: tuple[Path, ...] = ()
    """The values that tell it its region. Without one, or a role of its own, it asks the metadata service."""
    vpc_paths: tuple[Path, ...] = ()
    """The values that tell it its VPC. Without one it asks the metadata service."""
    vpc_settings: tuple[str, ...] = ()
    """The flags and variables that those values give its containers."""
    key_paths: tuple[Path, ...] = ()
    """Values that can give it credentials in a way that is not followed."""
    registry: str = ""
    image_paths: tuple[Path, ...] = ()
    """The values that can name another registry."""
    least_versions: Mapping[str, str] = field(default_factory=dict)
    """For each Kubernetes version, the first version of the chart that supports it."""
    first_version: str = "0"
    """A folder with this name and a lower version is a chart of the user's own, whose version says nothing."""
    other_ports: tuple[Port, ...] = ()
    """For a chart whose workloads are not described. A key has a dot before each nested one."""

    @property
    def usual_name(self) -> str:
        return self.base_name or self.name

    def least_version(self, kubernetes: str) -> str:
        """The first version of the chart that supports this Kubernetes, as far as is known. Empty if any may."""
        older = [x for minor, x in self.least_versions.items() if version_key(minor) <= version_key(kubernetes)]
        return max(older, key=version_key, default="")

    def of_release(self, release: Release) -> "ChartTraits":
        """With the names that this release's name and values give, or else that its workloads are seen to have."""
        spec = release.spec
        values = known_or(spec.configuration, {})

        def text(*path: str) -> str:
            found = lookup(values, path)
            return found if isinstance(found, str) and found != LATE else ""

        short = text("nameOverride") or self.usual_name
        given = spec.release or short
        is_whole = given == short or (short in given and not self.always_prefixed)
        full = _cut(text("fullnameOverride") or (given if is_whole else f"{given}-{short}"), _LONGEST_NAME)
        account = "default" if lookup(values, (*self.account_path, "create")) is False else full
        account = text(*self.account_path, "name") or account
        if (release.applied or isinstance(spec.configuration, Unknown)) and (seen := self._seen(release)):
            full, account = seen[0], seen[1] or account
        labels = {INSTANCE_LABEL: spec.release} if spec.release else {}
        is_named = bool(spec.release) and lookup(values, ("nameOverride",)) != LATE
        workloads = (replace(x, labels_complete=x.labels_complete and is_named) for x in self.workloads)
        return replace(
            self,
            namespace=(self.namespace_path and text(*self.namespace_path)) or spec.namespace or self.namespace,
            workloads=tuple(self._named(each, full, short, labels) for each in workloads),
            service_account=self.service_account and account,
        )

    def _seen(self, release: Release) -> tuple[str, str] | None:
        """The name of its main Deployment, and that one's service account."""
        others = tuple(each.name.removeprefix(self.usual_name) for each in self.workloads[1:])
        found = release.seen_workloads
        main = [each for each in found if each.kind == DEPLOYMENT and not each.name.endswith(others)]
        return (main[0].name, main[0].service_account) if len(main) == 1 else None

    def _named(self, workload: WorkloadTraits, full: str, short: str, labels: Mapping[str, str]) -> WorkloadTraits:
        suffix = workload.name.removeprefix(self.usual_name)
        name = _cut(_cut(full, max(_LONGEST_NAME - len(suffix), 52)) + suffix, _LONGEST_NAME)
        return replace(workload, name=name, labels={**workload.labels, **labels, NAME_LABEL: suffix[1:] or short})


def _cut(name: str, length: int) -> str:
    return name[:length].removesuffix("-")
