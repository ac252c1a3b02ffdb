"""What pods can run on: nodes, the groups and pools that launch them, and Fargate."""

from collections.abc import Mapping
from dataclasses import field
from datetime import timedelta
from enum import StrEnum
from typing import Literal

from eksready.frozen import frozen
from eksready.model.changes import Change
from eksready.model.iam import DiskKey, Role
from eksready.model.identities import Metadata
from eksready.model.node_path import InstanceProfile, LaunchTemplate, UserData
from eksready.model.scheduling import Host, ResourceList, Taint
from eksready.model.topology import Attachment
from eksready.model.unknown import Maybe, Unknown, known_or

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

ANY_SIZE = ResourceList(millicpu=10**6, memory=2**42, pods=110)
"""What a pool offers, since it launches whatever size the pod needs."""

KARPENTER_CLASS, AUTO_CLASS = "EC2NodeClass", "NodeClass"
"""The kinds of node class."""

NOT_READ = Unknown("it was not read")


def declared_labels(tags: Mapping[str, str]) -> dict[str, str]:
    """Those that an Auto Scaling group's tags declare for its nodes."""
    return _declared(tags, "label")


def declared_taints(tags: Mapping[str, str]) -> Maybe[tuple[Taint, ...]]:
    """Those that an Auto Scaling group's tags declare. A group that declares none may still have some."""
    taints = tuple(Taint(key, *text.rpartition(":")[::2]) for key, text in _declared(tags, "taint").items())
    return taints or Unknown("its user data, which may set taints, was not read")


def mixed_capacity_type(base: object, percent_above_base: object) -> Maybe[str]:
    """Of an Auto Scaling group with a mixed instances policy, from how many of its instances are On-Demand."""
    if percent_above_base == 100:
        return "ON_DEMAND"
    return "SPOT" if (base, percent_above_base) == (0, 0) else Unknown("it may have Spot and On-Demand instances")


def _declared(tags: Mapping[str, str], kind: str) -> dict[str, str]:
    prefix = f"{TEMPLATE_TAG}{kind}/"
    return {key.removeprefix(prefix): value for key, value in tags.items() if key.startswith(prefix)}


@frozen
class HealthIssue:
    """A fault that EKS reports of a cluster, an add-on, a node group or a Fargate profile."""

    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


@frozen
class Instance:
    """A running instance of a group that is not a Ready node."""

    id: str
    subnet: str
    age: timedelta
    complaint: str = ""
    """What its console output says is wrong, in our own words. The output may hold secrets, so it is not kept."""
    has_given_up: bool = False
    """The complaint is of a step that is not tried again. Any other can also be heard in a healthy boot."""
    lacks_cluster_tag: bool = False


@frozen
class TemplateVersion:
    """The launch template that a group which exists launches from."""

    id: str
    version: str
    """A number, ``$Latest`` or ``$Default``."""
    is_mixed: bool = field(default=False, compare=False)
    """A mixed instances policy names it."""


@frozen
class NodeGroupStatus:
    """What AWS shows of a node group that exists."""

    phase: str = "ACTIVE"
    """What DescribeNodegroup calls its status."""
    issues: tuple[HealthIssue, ...] = ()
    instance_ids: Maybe[frozenset[str]] = NOT_READ
    scaling_group: str = ""
    """The name of its Auto Scaling group, if that was found."""
    launches_from: Maybe[TemplateVersion] | None = None
    """None for a managed group that was given no launch template."""
    lost: Literal["", "template", "version"] = ""
    """What EC2 says does not exist, of ``launches_from``."""
    profile: InstanceProfile | None = None
    """That of its next node. None if it was not read, as for a managed group, whose profile is EKS's."""
    launch_failure: str = ""
    """The message of the latest scaling activity, if that failed."""
    failing_for: timedelta = timedelta()
    """Since the first of the scaling activities that have failed in a row."""
    launches_unread: str = ""
    """Why its scaling activities or its instances, which were asked for, could not be read."""
    launched_for: timedelta = timedelta()
    """How long one of its instances has been running."""
    stragglers: tuple[Instance, ...] = ()
    """Some of its instances that have not joined or have never been Ready."""
    disk_key_ids: tuple[str, ...] = ()
    """The KMS keys that its launch template names."""
    update_errors: Maybe[tuple[HealthIssue, ...]] = ()
    """Of the latest update that replaced nodes."""

    @property
    def deleting(self) -> bool:
        """A group whose deletion has failed counts too, since it will get no more nodes."""
        return self.phase in ("DELETING", "DELETE_FAILED")


@frozen
class Roll:
    """An update that replaces a managed group's nodes. It comes before any change of size or of pace."""

    size: Maybe[int]
    batch: Maybe[int]
    """How many nodes are replaced at a time."""
    ami_type: Maybe[str] = ""
    """As it is before the update."""
    image_from: str = ""
    """The address of the launch template whose version names an image, where the group's last one named none."""


@frozen(kw_only=True)
class NodeGroupSpec:
    """The nodes that a group is asked to launch."""

    labels: Maybe[Mapping[str, str]] = field(default_factory=dict)
    """Those that it declares. ``analysis.groups`` adds what EKS and user data may set, and so for taints."""
    taints: Maybe[tuple[Taint, ...]] = ()
    user_data: Maybe[UserData] = field(default_factory=UserData)
    capacity_type: Maybe[str] = NOT_READ
    """Such as ON_DEMAND or SPOT."""
    instance_types: Maybe[tuple[str, ...]] = NOT_READ
    ami_type: Maybe[str] = NOT_READ
    version: Maybe[str] = NOT_READ
    desired_size: Maybe[int] = 1
    max_size: Maybe[int] = 1
    subnet_ids: Maybe[tuple[str, ...]] = NOT_READ
    role_arn: Maybe[str] = NOT_READ
    role: Maybe[Role] | None = None
    """None if its policies were not read."""
    has_template: bool = True
    """False if EKS chooses its launch settings."""
    metadata: Metadata | None = None
    """None if no launch template or instance was read."""
    disk_keys: tuple[DiskKey, ...] = ()
    forces_updates: bool = False
    lacks_cluster_tag: bool = False
    """It is self-managed, and nothing in the plan gives its instances the cluster's tag."""


class Launcher(StrEnum):
    """What launches nodes, as a message names it."""

    GROUP = "node group"
    POOL = "NodePool"
    AUTO_MODE = "Auto Mode's NodePool"


@frozen
class NodeGroup:
    """A managed node group, or an Auto Scaling group of self-managed nodes."""

    name: str
    address: str
    managed: bool = True
    name_known: bool = True
    """False where ``name`` is only for display, since the real one is made up at creation."""
    spec: NodeGroupSpec = field(default_factory=NodeGroupSpec)
    status: NodeGroupStatus | None = None
    """None if it does not exist, or the cluster was not read."""
    template: LaunchTemplate | None = None
    """None if it has none, or that was not read."""
    attachment: Attachment | None = None
    """Where its next node would be. None if that was not read."""
    change: Change | None = None
    roll: Roll | None = None
    previous_types: tuple[str, ...] = ()
    """The instance types that it has before a plan is applied."""
    kind: Launcher = Launcher.GROUP
    """A pool is given this shape for the questions about its next node. It is never among a cluster's groups."""

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"

    def lagging_instances(self, nodes: Maybe[tuple["Node", ...]]) -> frozenset[str]:
        """Those that have not joined, or have never been Ready. Without nodes, only a failed creation shows any."""
        if self.status is None or self.status.deleting:
            return frozenset()
        launched = known_or(self.status.instance_ids, frozenset())
        if isinstance(nodes, Unknown):
            return launched if self.status.phase == "CREATE_FAILED" else frozenset()
        return launched - {node.instance_id for node in nodes if not node.was_never_ready}


@frozen
class Node:
    """A node that has joined the cluster."""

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
    kubelet: str = ""
    """Its version, such as v1.36.2-eks-1a2b3c4."""
    os_image: str = ""
    addresses: tuple[str, ...] = ()
    """Its InternalIP addresses."""
    labels_by_hand: frozenset[str] = frozenset()
    """The keys that someone has set with kubectl or k9s."""

    @property
    def was_never_ready(self) -> bool:
        """Its Ready condition is as old as the node, but for the moment that a kubelet takes to first report."""
        return not self.ready and self.age - self.unready_for <= timedelta(seconds=5)

    @property
    def is_fargate(self) -> bool:
        return self.host.labels.get(COMPUTE_TYPE_LABEL) == "fargate"


@frozen
class NodePoolStatus:
    """What Kubernetes shows of a node pool that exists."""

    ready: bool | None = True
    """Its Ready condition. None while Karpenter has given no verdict."""
    message: str = ""
    age: timedelta = timedelta()
    deleting: bool = False
    nodes: int = 0
    """How many it has launched, whether or not they have joined."""
    used: Mapping[str, str] = field(default_factory=dict)
    """The quantity of each resource that its nodes have."""


@frozen(kw_only=True)
class NodeClass:
    """What a pool's nodes are launched with: an EC2NodeClass of Karpenter's, or a NodeClass of Auto Mode's."""

    attachment: Attachment
    failing: tuple[str, ...] = ()
    """Its conditions that are false, each with its reason."""
    role_arn: Maybe[str] = NOT_READ
    role: Maybe[Role] = NOT_READ
    profile: InstanceProfile | None = None
    """None unless it names one. Otherwise the controller makes its own."""
    metadata: Metadata | None = None
    user_data: UserData = field(default_factory=UserData)


@frozen
class NodePool:
    """A Karpenter or Auto Mode pool, which launches nodes for Pending pods."""

    name: str
    host: Host
    replicas: int | None = None
    """Set for a static pool, which keeps this many nodes whatever is Pending."""
    limits: Mapping[str, str] = field(default_factory=dict)
    status: NodePoolStatus | None = None
    """None if it is only in code."""
    class_kind: str = ""
    class_name: str = ""
    node_class: Maybe[NodeClass] | None = None
    """None if it was not read, or does not exist."""


@frozen
class FargateSelector:
    """Selects the pods of a namespace that have all of these labels. Each may have wildcards."""

    namespace: str
    labels: Mapping[str, str] = field(default_factory=dict)


@frozen
class FargateProfileSpec:
    selectors: Maybe[tuple[FargateSelector, ...]]
    role_arn: Maybe[str] = NOT_READ
    """Of its pod execution role."""
    role: Maybe[Role] | None = None
    """None if that was not read."""


@frozen
class FargateProfileStatus:
    phase: str = "ACTIVE"
    """What DescribeFargateProfile calls its status."""
    issues: tuple[HealthIssue, ...] = ()


@frozen
class FargateProfile:
    """Sends the pods that it selects to Fargate."""

    name: str
    address: str
    spec: FargateProfileSpec
    status: FargateProfileStatus | None = None
    """None if it does not exist, or the cluster was not read."""
    change: Change | None = None
    attachment: Attachment | None = None

    @property
    def phase(self) -> str:
        """A profile that is only in code is judged as it will be once it has been created."""
        return self.status.phase if self.status else "ACTIVE"
