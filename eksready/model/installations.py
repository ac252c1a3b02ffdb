"""Software that is installed in a cluster, whoever installs it: its spec, its status, and its workloads and pods."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, field
from datetime import timedelta
from enum import StrEnum
from typing import Any, TypeVar

from eksready.frozen import frozen
from eksready.model.changes import Change
from eksready.model.compute import HealthIssue
from eksready.model.iam import Grant, annotated_role
from eksready.model.scheduling import PodSpec, Toleration
from eksready.model.unknown import Maybe, Unknown, known_or

DEPLOYMENT = "Deployment"
DAEMON_SET = "DaemonSet"
STATEFUL_SET = "StatefulSet"
JOB = "Job"
DEFAULT_VERSION = Unknown("EKS chooses its default version")
"""The version of an add-on whose code names none."""


class Identity(StrEnum):
    """How pods get their AWS credentials. With NONE, they use their node's."""

    NONE = "none"
    POD_IDENTITY = "pod-identity"
    IRSA = "irsa"

    @classmethod
    def of(cls, *, has_association: bool, has_role: bool, configuration: Maybe[Mapping[str, Any]]) -> "Identity":
        """Pod Identity wins over IRSA, whose role is an add-on's own or an annotation in its configuration."""
        if has_association:
            return cls.POD_IDENTITY
        return cls.IRSA if has_role or annotated_role(known_or(configuration, {})) else cls.NONE


@frozen
class Pod:
    """A pod that exists."""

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
    pull_failure: str = ""
    """What the kubelet says of an image that it could not pull."""
    on_fargate: bool = False
    service_account: str = ""
    has_credentials: bool = False
    """Pod Identity or IRSA was injected, which happens only when a pod is created."""
    resource_version: str = ""
    changed_ago: timedelta | None = None
    """When it last became ready, or stopped being so."""
    claims: tuple[str, ...] = ()
    """The names of the PersistentVolumeClaims that it mounts."""
    last_words: frozenset[str] = frozenset()
    """The well-known phrases in its containers' termination messages. The rest may hold secrets, and is not kept."""
    outdated: bool = False
    """It was made from an earlier template than its workload's."""

    @property
    def unchanged_for(self) -> timedelta:
        """How long it has been ready, or not ready."""
        return self.age if self.changed_ago is None else self.changed_ago


@frozen
class MountedConfigMap:
    """A ConfigMap without which a pod does not start."""

    name: str
    keys: tuple[str, ...] = ()
    """Those that the volume picks. Empty for all."""


@frozen
class Workload:
    """A Deployment or a DaemonSet, as the cluster has it or as a configuration will make it.

    A release's may also be a StatefulSet, or a Job, which counts as ready once it has completed.
    """

    kind: str
    name: str
    pod: PodSpec
    desired: int = 1
    ready: int = 0
    rolling: bool = False
    """Its controller has not finished acting on the latest template."""
    pods: tuple[Pod, ...] = ()
    """Empty unless the scope of the reading has them."""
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
    uid: str = ""
    selector: Mapping[str, str] = field(default_factory=dict)
    """The labels that all of its pods have."""
    image_tag: str = ""
    """Of its first container."""
    switches: frozenset[str] = frozenset()
    """The environment variables that its template sets to ``true``."""
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    """Values in its template or its configuration, to be withheld from any message that quotes them."""
    service_account: str = ""
    settings: frozenset[str] = frozenset()
    """The names of the flags, such as ``--aws-region``, and of the variables that its containers are given."""
    may_lack: int = 0
    """A Deployment's ``maxUnavailable``: Helm's wait passes with that many of its pods not ready."""
    hook: str = ""
    """When Helm runs it, such as ``post-install``, if it is a hook."""
    failure: str = ""
    """Why Kubernetes has given up on a Job, such as BackoffLimitExceeded."""
    revision: str = ""
    """The hash that labels the pods of its latest template, where its status shows that."""
    is_ordered: bool = False
    """It is a StatefulSet that acts on one pod at a time."""
    image_name: str = ""
    """The last two parts of its first container's repository, such as ``eks/coredns``."""
    probes: frozenset[str] = frozenset()
    """Which of ``/health`` and ``/ready`` the kubelet asks its first container for."""
    config_maps: tuple[MountedConfigMap, ...] = ()

    def __str__(self) -> str:
        return f"{self.kind} {self.pod.namespace}/{self.name}"

    @property
    def healthy(self) -> bool:
        return self.ready >= self.desired and not self.rolling


@frozen
class DescribedDeployment:
    """One Deployment of a ``Description``. ``prefix`` is where its keys sit in the add-on's configuration."""

    name: str
    prefix: tuple[str, ...] = ()
    tolerations: tuple[Toleration, ...] = ()


@frozen
class Description:
    """What the user says of an add-on that the catalogue lacks."""

    namespace: str
    deployments: tuple[DescribedDeployment, ...] = ()
    before_compute: bool = False


@frozen(kw_only=True)
class InstallationSpec:
    """What is asked of an installation."""

    version: Maybe[str] = DEFAULT_VERSION
    configuration: Maybe[Mapping[str, Any]] = field(default_factory=dict)
    identity: Maybe[Identity] = Identity.NONE
    grants: tuple[Grant, ...] | None = None
    """The roles that its pods are given. None if they were not read."""
    namespace: str = ""
    """Empty for its usual namespace."""
    after: frozenset[str] = frozenset()
    """Installations that it is declared to follow, beside the prerequisites that the catalogue names."""
    description: Description | None = None


@frozen
class InstallationStatus:
    """What the cluster shows of an installation that exists."""

    phase: str = "ACTIVE"
    """As its installer reports it, such as DEGRADED. ACTIVE if no installer was asked."""
    _: KW_ONLY
    issues: tuple[HealthIssue, ...] = ()
    unchanged_for: timedelta = timedelta()
    configuration: Maybe[Mapping[str, Any]] = field(default_factory=dict)
    """The values that its installer has now."""
    workloads: Maybe[tuple[Workload, ...]] = ()

    @property
    def is_settled(self) -> bool:
        """Its installer has finished, and reports no fault."""
        return self.phase == "ACTIVE"


@frozen
class Installation:
    """Software with workloads, an identity and prerequisites.

    One that EKS installs is an ``Addon``. Any other, such as a CNI from Helm, is self-managed: nothing may repair it.
    """

    name: str
    """The name of the EKS add-on that installs the same software, where there is one."""
    address: str
    spec: InstallationSpec = field(default_factory=InstallationSpec)
    status: InstallationStatus | None = None
    """None if it does not exist, or the cluster was not read."""
    applied: bool = False
    """Its installer has been given ``spec``, so its pods are judged as they are, and not as ``spec`` will make them."""
    change: Change | None = None

    @property
    def seen_workloads(self) -> tuple[Workload, ...]:
        """Those that the cluster shows. Empty too if it does not exist, or they could not be read."""
        return known_or(self.status.workloads, ()) if self.status else ()

    @property
    def switches(self) -> frozenset[str]:
        """The environment variables that its workloads are seen to set to ``true``."""
        return frozenset(name for each in self.seen_workloads for name in each.switches)


AnyInstallation = TypeVar("AnyInstallation", bound=Installation)
