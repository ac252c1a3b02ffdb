"""Add-ons: what is asked of them, and what the cluster shows of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from eksready.model.changes import Change
from eksready.model.compute import HealthIssue
from eksready.model.edits import Edits
from eksready.model.iam import Grant
from eksready.model.offers import Offer
from eksready.model.scheduling import PodSpec, Toleration
from eksready.model.unknown import Maybe, Unknown

DEPLOYMENT = "Deployment"
DAEMON_SET = "DaemonSet"


class Identity(StrEnum):
    NONE = "none"
    POD_IDENTITY = "pod-identity"
    IRSA = "irsa"


CONFLICTING_FIELD = re.compile(r"(?P<kind>[A-Z]\w+)(?:\.[\w.-]+)? (?P<name>[\w.:-]+) - (?P<field>\.\S+)")
"""In a health issue, as in "ConfigMap coredns - .data.Corefile" and "Deployment.apps coredns - .spec.replicas"."""


@dataclass(frozen=True)
class Pod:
    name: str
    uid: str
    spec: PodSpec
    age: timedelta
    ready: bool = False
    node: str = ""
    unschedulable: str = ""
    """The scheduler's reason, if it has refused the pod."""
    waiting: str = ""
    """Why a container is not running, such as CrashLoopBackOff."""
    on_fargate: bool = False
    service_account: str = ""
    has_credentials: bool = False
    """Pod Identity or IRSA was injected, which happens only when a pod is created."""
    resource_version: str = ""
    changed_ago: timedelta | None = None
    """When it last became ready, or stopped being so."""

    @property
    def settled_for(self) -> timedelta:
        return self.age if self.changed_ago is None else self.changed_ago


@dataclass(frozen=True)
class Workload:
    kind: str
    name: str
    pod: PodSpec
    desired: int = 1
    ready: int = 0
    rolling: bool = False
    """Its controller has not finished acting on the latest template."""
    pods: tuple[Pod, ...] = ()
    """Read only while the workload is not healthy, or a node still has the taint that its pods remove."""
    managed_by_eks: bool = False
    patched: bool = False
    """We own its tolerations, through a repair that is not yet in the add-on's configuration."""
    resource_version: str = ""
    refusal: str = ""
    """Why the API server will not create its pods."""
    scaled_by_eks: bool = False
    """The number of replicas is the one that EKS applied."""
    has_run: bool = False
    """It is a Deployment that has completed a rollout, so the cluster has had a place for it."""

    def __str__(self) -> str:
        return f"{self.kind} {self.pod.namespace}/{self.name}"

    @property
    def healthy(self) -> bool:
        return self.ready >= self.desired and not self.rolling


@dataclass(frozen=True)
class AddonState:
    """What EKS and Kubernetes show of an add-on that exists."""

    status: str
    version: str
    created_at: datetime
    configuration: Maybe[Mapping[str, Any]] = field(default_factory=dict)
    issues: tuple[HealthIssue, ...] = ()
    role_arn: str = ""
    workloads: Maybe[tuple[Workload, ...]] = ()
    unchanged_for: timedelta = timedelta()


@dataclass(frozen=True)
class DescribedDeployment:
    name: str
    prefix: tuple[str, ...] = ()
    tolerations: tuple[Toleration, ...] = ()


@dataclass(frozen=True)
class Description:
    """What the user says of an add-on that the catalogue lacks."""

    namespace: str
    deployments: tuple[DescribedDeployment, ...] = ()
    before_compute: bool = False


@dataclass(frozen=True)
class Addon:
    name: str
    address: str
    version: Maybe[str] = Unknown("EKS chooses its default version")  # noqa: RUF009
    configuration: Maybe[Mapping[str, Any]] = field(default_factory=dict)
    declared: Maybe[bool] = False
    """Terraform sets ``configuration_values``, so it would undo a change made elsewhere. A plan may not show that."""
    identity: Maybe[Identity] = Identity.NONE
    namespace: str = ""
    """Empty for the add-on's usual namespace."""
    after: frozenset[str] = frozenset()
    """Add-ons that it is declared to follow, beside those that the catalogue names."""
    planned: bool = True
    """Judge the pods that ``configuration`` gives, rather than those that the cluster has now."""
    state: AddonState | None = None
    offer: Maybe[Offer] | None = None
    """From the lock file or from EKS."""
    grants: tuple[Grant, ...] | None = None
    """The roles that its pods are given. None if the source does not look at IAM."""
    change: Change | None = None
    malformed: str = ""
    """Why the text of ``configuration_values`` cannot be parsed."""
    respelled: bool = False
    """The plan changes the text of ``configuration_values``, and not its meaning."""
    secret: bool = False
    """``configuration`` is marked sensitive, so nothing drawn from it may be shown."""
    preserved: bool = False
    """Deleting it would leave its workloads running."""
    associated_accounts: frozenset[str] = frozenset()
    """The service accounts for which it already has a Pod Identity association of its own."""
    overwrites_conflicts: Maybe[bool] = True
    resolution: Maybe[str] | None = None
    """NONE, OVERWRITE or PRESERVE, if the plan has EKS apply its manifests: what becomes of fields that others set."""
    edits: Edits | None = None
    """None where the source did not look."""
    previous_configuration: Mapping[str, Any] | None = None
    """As it is before the plan, where that shows it."""
    dropped_role: Maybe[str] = ""
    """The IRSA role that an update takes away from it."""
    description: Description | None = None
    self_managed: bool = False
    """Installed without EKS, as a CNI from Helm is. Only a diagnosis lists these, and nothing may repair one."""
