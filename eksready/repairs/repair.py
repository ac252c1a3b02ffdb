"""How a repair declares itself, and the subjects that a repair can be for."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from eksready.clients.connection import Connection
from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.findings import Finding
from eksready.model.releases import Release
from eksready.model.unknown import Maybe
from eksready.repairs.action import Action, Obstacle
from eksready.sources.live.release_record import Record

Subject = TypeVar("Subject")


class Tier(Enum):
    """How deep a repair of an add-on goes. Where Terraform is not waiting, they are tried in this order."""

    ADDON = auto()
    """An update through EKS, which lasts."""
    WORKLOAD = auto()
    """A patch of a Deployment or a DaemonSet, which EKS may undo."""
    PODS = auto()
    """It changes no object's spec, so it may be made to an add-on that is being updated, or that is another wave's."""
    LAST_RESORT = auto()
    """Only for an add-on that has failed, or whose patch EKS has undone or ignored."""


@dataclass(frozen=True)
class ExistingAddon:
    """An add-on that EKS has. It may be healthy, and then most repairs propose nothing."""

    cluster: Cluster
    addon: Addon
    stalled: bool = False
    """Its pods have been healthy for longer than EKS usually takes to notice."""
    made: tuple[Action, ...] = ()
    """What this run has done to it so far."""
    allowed: frozenset[str] = frozenset()
    approved_values: Mapping[str, Any] | None = None
    """Values that an approved plan is about to give it, and that let its pods run."""


@dataclass(frozen=True)
class NewAddon:
    """An add-on that Terraform is about to create."""

    addon: Addon
    left_associations: tuple[Mapping[str, Any], ...] = ()
    """The Pod Identity associations of an earlier add-on of the same name."""


@dataclass(frozen=True)
class TaintedAddon:
    """An add-on that a Terraform state holds as tainted, and that deserves to be kept."""

    name: str
    address: str
    why: str
    terraform: Terraform
    lock_options: tuple[str, ...] = ()
    moves_from: str = ""
    """Its address in the state, if a plan has yet to move it to ``address``."""


class Keeping(Enum):
    """How a release whose install failed is kept."""

    UNTAINT = auto()
    IMPORT = auto()
    IMPORT_AND_UPGRADE = auto()
    """Between an import and the next upgrade, a plan prints the release's sensitive values in clear."""
    TAKE_BACK = auto()
    """For the same reason, where the upgrade has not followed the import."""


@dataclass(frozen=True)
class FailedRelease:
    """A Helm release of this Terraform folder's whose install failed, and that deserves to be kept."""

    id: str
    address: str
    first_deployed: datetime
    how: Keeping
    why: str
    terraform: Terraform
    options: Options
    plan: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """An import takes its variables from this."""
    moves_from: str = ""


@dataclass(frozen=True)
class LockedRelease:
    """A Helm release of this Terraform folder's whose newest revision is pending."""

    release: Release
    record: Record
    timeout: timedelta
    terraform: Terraform
    lock_options: tuple[str, ...] = ()


@dataclass(frozen=True)
class StuckNode:
    """A node that was never initialized, for a reason that would not catch a new node too."""

    cluster: Cluster
    node: Node
    tenants: tuple[str, ...] = ()
    """The pods on it that are not a DaemonSet's."""


@dataclass(frozen=True)
class DuplicateEntry:
    """An access entry that Terraform does not manage, for a principal that it is about to make an administrator."""

    entry: Mapping[str, Any]
    scopes: Maybe[Mapping[str, str]]
    """The type of each of its policies' scopes, by the policy's name."""


def _nothing_unfinished(_connection: Connection, _cluster: Cluster, _only: Collection[str] | None) -> Iterable[Finding]:
    return ()


@dataclass(frozen=True)
class Repair(Generic[Subject]):
    name: str
    """Stable: users allow and deny it by name."""
    subject: type[Subject]
    propose: Callable[[Subject], Iterable[Action | Obstacle]]
    """A pure function. Nothing changes until the executor performs an action."""
    _: KW_ONLY
    tier: Tier = Tier.WORKLOAD
    on_by_default: bool = False
    safe_while_terraform_waits: bool = False
    """It leaves the add-on's status in EKS alone. A poll of Terraform's that sees UPDATING or DELETING taints it."""
    permissions: tuple[str, ...] = ()
    """Beyond reading: IAM actions such as ``eks:UpdateAddon``, and Kubernetes's as ``patch deployments``."""
    addresses: tuple[str, ...] = ()
    """The rules whose findings it can clear."""
    works_through: str = ""
    """The repair whose calls it makes. Where Terraform may be waiting unseen, the user has to allow that one too."""
    unfinished: Callable[[Connection, Cluster, Collection[str] | None], Iterable[Finding]] = _nothing_unfinished
    """What a run that was killed midway has left undone, among the named add-ons or else all."""
