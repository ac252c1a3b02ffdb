"""EKS add-ons: the installations that EKS installs and reports on."""

import re
from collections.abc import Mapping
from dataclasses import field, replace
from datetime import datetime
from typing import Any

from eksready.frozen import frozen
from eksready.model.edits import Edits
from eksready.model.installations import Installation, InstallationSpec, InstallationStatus
from eksready.model.offers import Offer
from eksready.model.unknown import Maybe

CONFLICTING_FIELD = re.compile(r"(?P<kind>[A-Z]\w+)(?:\.[\w.-]+)? (?P<name>[\w.:-]+) - (?P<field>\.\S+)")
"""In a health issue, as in "ConfigMap coredns - .data.Corefile" and "Deployment.apps coredns - .spec.replicas"."""


@frozen(kw_only=True)
class AddonSpec(InstallationSpec):
    """What is asked of an add-on, with how Terraform gives its ``configuration_values``."""

    declared: Maybe[bool] = False
    """Terraform sets ``configuration_values``, so it would undo a change made elsewhere. A plan may not show that."""
    malformed: str = ""
    """Why the text of ``configuration_values`` cannot be parsed."""
    secret: bool = False
    """Its source marks ``configuration`` sensitive, so nothing drawn from it, or from EKS's copy, may be shown."""
    public: frozenset[str] = frozenset()
    """The strings of a secret configuration that may be shown all the same."""
    overwrites_conflicts: Maybe[bool] = True
    written: Mapping[str, Any] | None = None
    """Where only some values of ``configuration`` are known: all of it, with ``LATE`` for each of the others."""
    looked_up_for: Maybe[str] = ""
    """The Kubernetes version for which a data source has ``version`` from EKS. Unknown if it asks during the apply."""


@frozen
class AddonStatus(InstallationStatus):
    """What EKS and Kubernetes show of an add-on that exists. ``phase`` is what DescribeAddon calls its status."""

    phase: str = field()  # A bare annotation would inherit the default.
    version: str
    created_at: datetime
    role_arn: str = ""


@frozen
class AddonTransition:
    """What a plan shows of an add-on as it stands, and of the update that it sends. Other sources leave this out."""

    previous_configuration: Mapping[str, Any] | None = None
    """As it is before the plan, where that shows it."""
    previous_is_secret: bool = False
    respelled: bool = False
    """The plan changes the text of ``configuration_values``, and not its meaning."""
    resolution: Maybe[str] | None = None
    """NONE, OVERWRITE or PRESERVE, if the plan has EKS apply its manifests: what becomes of fields that others set."""
    dropped_role: Maybe[str] = ""
    """The IRSA role that an update takes away from it."""
    preserved: bool = False
    """Deleting it would leave its workloads running."""
    associated_accounts: frozenset[str] = frozenset()
    """The service accounts for which it already has a Pod Identity association of its own."""


@frozen
class Addon(Installation):
    """An installation whose installer is EKS."""

    spec: AddonSpec = field(default_factory=AddonSpec)
    status: AddonStatus | None = None
    transition: AddonTransition = AddonTransition()
    offer: Maybe[Offer] | None = None
    """Its versions and their schemas, from the lock file or from EKS. Where neither gave any, the shipped facts
    answer. None if its version and its values are not to be judged, as in the guard, which has only some values."""
    edits: Edits | None = None
    """What others have set in its objects, which can exist before the add-on does. None if that was not read."""

    @property
    def has_secrets(self) -> bool:
        return self.spec.secret or self.transition.previous_is_secret

    @property
    def phase(self) -> str:
        """EKS's status for it, or ``missing``."""
        return self.status.phase if self.status else "missing"

    def as_it_is(self) -> "Addon":
        """As if its update changed neither its version nor its values."""
        if self.status is None:
            return self
        spec = replace(self.spec, version=self.status.version, configuration=self.status.configuration, written=None)
        return replace(self, spec=spec)
