"""Helm releases: the installations that Helm installs and keeps a record of."""

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from eksready.frozen import frozen
from eksready.model.helm_values import Key
from eksready.model.installations import Installation, InstallationSpec, InstallationStatus, Workload
from eksready.model.unknown import Maybe, Unknown

DEFAULT_TIMEOUT = timedelta(seconds=300)
"""That of ``helm_release`` and of Helm itself."""


class Matter(StrEnum):
    """What a release's pods count on, and a plan can take away without changing the release."""

    COMPUTE = "compute"
    NETWORK = "network"
    IDENTITY = "identity"


@frozen(kw_only=True)
class ReleaseSpec(InstallationSpec):
    """What is asked of a release. ``configuration`` is its values, merged, and ``version`` is its chart's."""

    version: Maybe[str] = field(default=Unknown("Helm chooses the chart's newest version"))
    release: str = ""
    """Helm's name for it. Empty if that is not known."""
    chart: str = ""
    """Without a repository, a folder or a version. Empty if it is not known."""
    waits: Maybe[bool] = True
    """Terraform waits until its workloads are ready."""
    timeout: Maybe[timedelta] = DEFAULT_TIMEOUT
    atomic: Maybe[bool] = False
    """Helm uninstalls an install that fails, and rolls back an upgrade that does."""
    runs_hooks: bool = True
    in_folder: bool = False
    """Its chart is a local folder, whose templates may differ from those of a published chart of that name."""
    doubt: str = ""
    """Why its objects may differ from what the catalogue and its values make of them."""
    set_keys: Mapping[Key, str] = field(default_factory=dict)
    """The keys that ``set`` and its like assign, each with that argument's name. They win over all of ``values``."""
    secret: bool = False
    """Some of ``configuration`` is sensitive, so only the strings in ``public`` may be shown."""
    public: frozenset[str] = frozenset()


@frozen
class Unfulfilled:
    """An object that waits for a controller, and that Helm waits for."""

    namespace: str
    name: str
    age: timedelta
    reason: str = ""
    """Of its most telling event, such as ProvisioningFailed."""
    message: str = ""
    is_warning: bool = False


@frozen(kw_only=True)
class Claim(Unfulfilled):
    """A PersistentVolumeClaim that is not bound."""

    storage_class: str = ""
    provisioner: str = ""
    """The one that has been asked for its volume."""
    lacks_driver: bool = False
    """No CSIDriver has the provisioner's name."""


@frozen(kw_only=True)
class Balancer(Unfulfilled):
    """A Service of type LoadBalancer that has no address."""

    wants: str = ""
    """The class or annotation that keeps EKS's own cloud controller from it."""
    is_taken: bool = False
    """A controller has put its finalizer on it."""


@frozen
class ReleaseStatus(InstallationStatus):
    """What Kubernetes shows of a release. ``phase`` is the status of its newest revision, such as ``failed``.

    That says how Helm's last operation ended, and nothing of later health. It is empty if no record could be read.
    """

    phase: str = ""
    revision: int = 0
    deployed_revision: int = 0
    """The newest that succeeded. 0 if none has."""
    created_at: datetime | None = None
    """That of the newest revision. ``unchanged_for`` is the time since Helm last wrote to it."""
    version: str = ""
    """Its chart's, if its workloads' labels give it."""
    unrecorded: str = ""
    """Why its record could not be read."""
    unread: str = ""
    """Why some of its objects, beside its Deployments and DaemonSets, could not be read."""
    claims: tuple[Claim, ...] = ()
    balancers: tuple[Balancer, ...] = ()
    system_workloads: tuple[Workload, ...] = ()
    """Those that a diagnosis judges as the cluster's networking, and so are not among ``workloads``."""
    configuration: Maybe[Mapping[str, Any]] = field(
        default=Unknown("a release's values may be secret, so they are not read"), kw_only=True
    )

    @property
    def is_settled(self) -> bool:
        """Without a record, only its workloads can say otherwise."""
        return self.phase in ("deployed", "")

    @property
    def is_pending(self) -> bool:
        """Helm is at work on it, or was killed while it was. Until that ends, Helm refuses every other operation."""
        return self.phase.startswith("pending-")


@frozen
class Release(Installation):
    """An installation whose installer is Helm. Its ``name`` is that of well-known software, or else Helm's for it."""

    spec: ReleaseSpec = field(default_factory=ReleaseSpec)
    status: ReleaseStatus | None = None
    previous: ReleaseSpec | None = None
    """As it is now, if a plan uninstalls it."""
    untouched: frozenset[Matter] = frozenset()
    """If a plan leaves the release as it is: what that plan takes nothing away from either."""

    @property
    def id(self) -> str:
        """Unique in a cluster, and what ``terraform import`` takes."""
        return f"{self.spec.namespace}/{self.spec.release}"

    @property
    def phase(self) -> str:
        """Its status, in words that follow "is"."""
        return (self.status.phase or "of unknown status") if self.status else "not installed"

    @property
    def record(self) -> str:
        """The name of the Secret that holds its newest revision."""
        return f"sh.helm.release.v1.{self.spec.release}.v{self.status.revision if self.status else 0}"
