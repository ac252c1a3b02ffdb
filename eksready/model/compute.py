"""What pods can run on: nodes, the groups and pools that launch them, and Fargate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from eksready.model.changes import Change
from eksready.model.iam import Role
from eksready.model.scheduling import Host, Resources, Taint
from eksready.model.unknown import Maybe, Unknown

SYSTEM_LABEL = "eksready/system"
"""With the value ``true``, marks the nodes whose taints add-ons may be made to tolerate."""

NAME_LABEL = "eksready/node-group"
"""A managed group's name in the constructs. Its name in EKS changes when it is replaced, and this does not."""

COMPUTE_TYPE_LABEL = "eks.amazonaws.com/compute-type"

CAPACITY_LABEL = "eks.amazonaws.com/capacityType"

TEMPLATE_TAG = "k8s.io/cluster-autoscaler/node-template/"
"""Prefix of the tags in which an Auto Scaling group declares its nodes' labels and taints."""

ACCELERATORS = ("nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "habana.ai/gaudi")
"""The names of these resources, which are also the usual keys of their nodes' taints."""

ANY_SIZE = Resources(millicpu=10**6, memory=2**42, pods=110)
"""What a pool offers, since it launches whatever size the pod needs."""

NOT_READ = Unknown("it was not read")


@dataclass(frozen=True)
class HealthIssue:
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


@dataclass(frozen=True)
class GroupState:
    """What AWS shows of a node group that exists."""

    status: str = "ACTIVE"
    issues: tuple[HealthIssue, ...] = ()
    instance_ids: Maybe[frozenset[str]] = NOT_READ
    launch_failure: str = ""
    """The message of the latest scaling activity, if that failed."""
    failing_for: timedelta = timedelta()
    """Since the first of the scaling activities that have failed in a row."""
    has_access_entry: Maybe[bool] = NOT_READ
    has_default_route: Maybe[bool] = NOT_READ
    """Whether any of its subnets has one."""
    admitted_on_443: Maybe[bool] = NOT_READ
    """Whether any rule of the cluster's security groups could admit its instances."""
    launched_for: timedelta = timedelta()
    """How long one of its instances has been running. Read only while the group has no node."""
    update_errors: Maybe[tuple[HealthIssue, ...]] = ()
    """Of the latest update that replaced nodes. Read only while a disruption budget would stop the next."""

    @property
    def deleting(self) -> bool:
        """A group whose deletion has failed counts too, since it will get no more nodes."""
        return self.status in ("DELETING", "DELETE_FAILED")


@dataclass(frozen=True)
class Roll:
    """An update that replaces a managed group's nodes. It comes before any change of size or of pace."""

    size: Maybe[int]
    batch: Maybe[int]
    """How many nodes are replaced at a time."""
    ami_type: Maybe[str] = ""
    """As it is before the update."""
    image_from: str = ""
    """The address of the launch template whose version names an image, where the group's last one named none."""


@dataclass(frozen=True)
class NodeGroup:
    name: str
    address: str
    managed: bool = True
    labels: Maybe[Mapping[str, str]] = field(default_factory=dict)
    labels_complete: bool = True
    """False where user data that we cannot read may add labels."""
    taints: Maybe[tuple[Taint, ...]] = ()
    instance_types: Maybe[tuple[str, ...]] = NOT_READ
    ami_type: Maybe[str] = NOT_READ
    desired_size: Maybe[int] = 1
    max_size: Maybe[int] = 1
    role_arn: Maybe[str] = NOT_READ
    subnet_ids: Maybe[tuple[str, ...]] = NOT_READ
    state: GroupState | None = None
    version: Maybe[str] = NOT_READ
    role: Maybe[Role] | None = None
    join_doubts: tuple[tuple[str, str], ...] = ()
    """What its code lacks that nodes usually need in order to join, each with its fix."""
    forces_updates: bool = False
    name_known: bool = True
    """False where ``name`` is only for display, since the real one is made up at creation."""
    change: Change | None = None
    roll: Roll | None = None


@dataclass(frozen=True)
class Node:
    name: str
    host: Host
    ready: bool = True
    age: timedelta = timedelta()
    unready_for: timedelta = timedelta()
    unready_reason: str = ""
    cordoned: bool = False
    instance_id: str = ""
    uid: str = ""
    deleting: bool = False
    protected: bool = False
    """Annotated so that autoscalers leave it alone."""

    @property
    def is_fargate(self) -> bool:
        return self.host.labels.get(COMPUTE_TYPE_LABEL) == "fargate"


@dataclass(frozen=True)
class NodePool:
    """A Karpenter or Auto Mode pool, which launches nodes for Pending pods."""

    name: str
    host: Host
    idle: str = ""
    """Why it launches nothing for them now."""


@dataclass(frozen=True)
class FargateSelector:
    namespace: str
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FargateProfile:
    name: str
    address: str
    selectors: Maybe[tuple[FargateSelector, ...]]
    status: str = "ACTIVE"
    change: Change | None = None
    issues: tuple[HealthIssue, ...] = ()
