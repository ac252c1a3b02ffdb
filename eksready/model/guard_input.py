"""What Terraform tells a guard step: the cluster, the add-ons or releases of one wave, and what is about to change."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from eksready.frozen import frozen
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon
from eksready.model.cluster import Dialect
from eksready.model.releases import Release
from eksready.model.timeouts import Deadlines


@frozen
class GuardedAddon:
    """An add-on of a wave, with its timeouts and what Terraform does with it."""

    addon: Addon
    deadlines: Deadlines
    preserve: bool = False
    overwrites: bool = False
    """EKS is told to overwrite what others have set in its objects."""
    derived: Mapping[str, Any] = field(default_factory=dict)
    """All of its values, if synth has derived them and the user has given none."""


@frozen
class GuardedRelease:
    """A Helm release of a wave, with its timeouts."""

    release: Release
    deadlines: Deadlines


@frozen
class Upgrade:
    """What the cluster is about to become."""

    version: str
    pins: Mapping[str, str] = field(default_factory=dict)
    """The versions of the add-ons that are pinned."""
    following: tuple[str, ...] = ()
    """The other add-ons that Terraform gives a version for the new Kubernetes."""
    forced: bool = False
    """The cluster has ``force_update_version``."""
    standard_support_only: bool = False


@frozen
class Rollout:
    """What a managed node group is about to become. An empty value is not declared, so it replaces no node."""

    group: str
    version: str = ""
    release_version: str = ""
    template_version: str = ""
    shape: Mapping[str, Any] = field(default_factory=dict)
    """What only a new group can change, under DescribeNodegroup's keys."""
    forced: bool = False
    """Its nodes are to be replaced whatever runs on them."""


@frozen
class GuardInput:
    """The input of one step. The manual calls its JSON form the guard spec."""

    cluster_name: str
    cluster_arn: str
    wave: str
    addons: tuple[GuardedAddon, ...]
    access: AwsAccess = field(default_factory=AwsAccess)
    dialect: Dialect = Dialect.HCL
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    upgrade: Upgrade | None = None
    rollouts: tuple[Rollout, ...] = ()
    subnets: tuple[str, ...] = ()
    """The cluster's, which lead the sweep to its VPC once the cluster is gone."""
    admins: tuple[str, ...] = ()
    """The principals for which Terraform has, or is about to make, an administrator's access entry."""
    node_addons: tuple[str, ...] = ()
    """The add-ons that have to exist before a node group is created."""
    releases: tuple[GuardedRelease, ...] = ()

    def guarded(self, name: str) -> GuardedAddon | None:
        return next((each for each in self.addons if each.addon.name == name), None)
