"""What a plan does to a cluster as it stands, and what it takes away from it. Other sources leave this out."""

from eksready.frozen import frozen
from eksready.model.addons import Addon
from eksready.model.changes import PlannedAction
from eksready.model.compute import FargateProfile, NodeGroup
from eksready.model.releases import Release
from eksready.model.unknown import Maybe


@frozen
class ControlPlane:
    """A cluster's settings, before a plan or after it."""

    key_arn: Maybe[str] = ""
    public_endpoint: Maybe[bool] = True
    public_cidrs: Maybe[tuple[str, ...]] = ()
    authentication_mode: Maybe[str] = ""
    deletion_protection: Maybe[bool] = False
    creator_is_admin: Maybe[bool] = False
    """EKS makes an access entry for whoever creates the cluster."""


@frozen
class ZonedSubnet:
    name: str
    """Its ID, or its address while it has none."""
    zone: Maybe[str]


@frozen
class SubnetChange:
    """A change of the control plane's subnets. A plan may not show which of the new subnets it will use."""

    before: tuple[ZonedSubnet, ...]
    after: tuple[ZonedSubnet, ...]
    """Those that it will surely have."""
    possible: tuple[ZonedSubnet, ...] = ()
    """Those that it may have too."""
    one_of: tuple[ZonedSubnet, ...] = ()
    """The new ones among ``possible``, if it will have at least one of them."""
    complete: bool = True
    """It will have none but those in ``after`` and ``possible``."""


@frozen
class Key:
    """The KMS key that encrypts the cluster's Secrets."""

    address: str
    action: PlannedAction
    disables: bool = False
    successor: str = ""
    """The address of the new key that the cluster's code names in its place."""


@frozen
class LogGroup:
    """The log group of the control plane."""

    address: str
    action: PlannedAction
    skips_destroy: bool = False


@frozen
class NewAccessEntry:
    """An access entry that the plan creates."""

    address: str
    principal: str
    is_caller: bool = False
    """The principal is the one that made the plan."""
    exists: Maybe[bool] | None = None
    """None if EKS was not asked."""


@frozen
class ScopeChange:
    """An access policy that a principal has before the plan and after it. A scope is ``cluster`` or ``namespace``."""

    address: str
    principal: Maybe[str]
    policy: Maybe[str]
    before: Maybe[str]
    after: Maybe[str]


@frozen
class Renaming:
    """How the resources of a cluster that changes its address pair up."""

    moves: tuple[tuple[str, str], ...] = ()
    """Old and new addresses, beside the cluster's own."""
    construct_id: str = ""
    """The former ID, if the addresses are those of a renamed ``Cluster`` construct."""


@frozen
class Transition:
    """The cluster before and after a plan, and the resources around it that the plan changes."""

    before: ControlPlane | None = None
    """None if the cluster is new, or not in the plan."""
    after: ControlPlane | None = None
    subnets: SubnetChange | None = None
    key: Key | None = None
    log_group: LogGroup | None = None
    old_groups: tuple[NodeGroup, ...] = ()
    """Those that the plan deletes or replaces, as they are now."""
    old_profiles: tuple[FargateProfile, ...] = ()
    new_entries: tuple[NewAccessEntry, ...] = ()
    lost_entries: tuple[str, ...] = ()
    """The principals whose access entry the plan deletes, and does not make again."""
    scopes: tuple[ScopeChange, ...] = ()
    departing: tuple[Addon, ...] = ()
    """Add-ons that the plan deletes."""
    uninstalled: tuple[Release, ...] = ()
    """Helm releases that the plan deletes."""
    successor: str = ""
    """Where the plan that deletes this cluster creates one of the same name."""
    renaming: Renaming = Renaming()
