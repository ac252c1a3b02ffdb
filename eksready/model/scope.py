"""What to read of a live cluster, beside its description, its nodes and its compute, which every reading has."""

from enum import Enum, auto
from typing import NamedTuple

from eksready.frozen import frozen
from eksready.model.addons import Addon
from eksready.model.releases import Release
from eksready.model.topology import Network


class Topic(Enum):
    """A kind of fact that costs calls of its own. Where a topic is read for one thing at a time, it says of what."""

    ADDON = auto()
    """Of an add-on: its status and its workloads, if it exists."""
    SELF_MANAGED = auto()
    """Of software in the catalogue: its workloads, where it is no add-on."""
    RELEASE = auto()
    """Of a Helm release, by its id, its name or its software's: its newest revision's labels, and its workloads."""
    RELEASE_OBJECTS = auto()
    """Of a release, by its id: its Jobs, its claims that are not bound and its Services that lack an address."""
    SYSTEM_SOFTWARE = auto()
    """The CNI, the Service proxy, DNS and the autoscalers, whoever installed them."""
    CNI = auto()
    """Only which CNIs run, and the settings that their DaemonSets turn on."""
    PODS = auto()
    """Of a workload, named as ``Deployment kube-system/coredns``: its pods, and why any cannot be created."""
    POD_ROLE = auto()
    """Of an installation: the IAM role of its pods."""
    POD_TRUST = auto()
    """Of an installation that has a role of its own: only that role's trust policy."""
    OIDC_PROVIDER = auto()
    POD_IDENTITIES = auto()
    COREFILE = auto()
    SERVICE_ACCOUNT = auto()
    """Of one, named as ``kube-system/coredns``: whether it exists."""
    NODE_PATH = auto()
    """Of a node group: its launches, and the age and role of an instance."""
    STRAGGLERS = auto()
    """Of a node group: a few of its instances that are not Ready nodes, and what their consoles say."""
    NETWORK = auto()
    """The cluster's VPC, and where in it each group's next node would be."""
    LISTENERS = auto()
    """The pods behind webhooks and aggregated APIs."""
    NODE_ROLE = auto()
    """Of a node group: the policies of its role."""
    NODE_TRUST = auto()
    """Of a node group: only its role's managed policies, and whether that role has an access entry."""
    METADATA = auto()
    """Of a node group: the settings of an instance's metadata service."""
    DISK_KEYS = auto()
    """Of a node group: the KMS keys that its launch template names."""
    LAST_ROLLOUT = auto()
    """Of a managed node group: the errors of the latest update that replaced its nodes."""
    NODE_CLAIMS = auto()
    OTHER_COMPUTE = auto()
    """Whether nodes can come from outside every group and pool."""
    CLUSTER_ROLE = auto()
    ROLE_SIMULATION = auto()
    """What IAM's policy simulator says of the cluster role."""
    ADDRESSES = auto()
    TIGHT_BUDGETS = auto()
    """The disruption budgets that allow no eviction now or may share a pod, with their pods."""
    WEBHOOKS = auto()
    INSIGHTS = auto()
    """EKS's upgrade insights."""
    NEXT_NODES = auto()
    """No fact of its own. It asks for all that says whether the cluster would survive losing its nodes."""


class Part(NamedTuple):
    topic: Topic
    of: str = ""
    """The name of the one add-on, group or workload that it is read for. Empty for all of them."""


@frozen
class Scope:
    """All that a source is to read. It reads no more when it meets a symptom, and no less when it meets none."""

    addons: tuple[Addon, ...] = ()
    """Add-ons from code. Each keeps its spec and is given its status, whether or not it exists."""
    parts: frozenset[Part] = frozenset()
    network: Network | None = None
    """The cluster's, if it has been read along with those of other clusters."""
    releases: tuple[Release, ...] = ()
    """Helm releases from code. As for ``addons``."""

    def has(self, topic: Topic, of: str = "") -> bool:
        return Part(topic) in self.parts or Part(topic, of) in self.parts

    def names(self, topic: Topic) -> list[str]:
        return sorted(each.of for each in self.parts if each.topic is topic and each.of)


PATHS = frozenset({Part(Topic.NETWORK), Part(Topic.LISTENERS)})
"""What it takes to say whether packets arrive."""

_WHOLE = (Topic.ADDON, Topic.SYSTEM_SOFTWARE, Topic.CLUSTER_ROLE, Topic.ADDRESSES, Topic.TIGHT_BUDGETS, Topic.WEBHOOKS)
WHOLE_CLUSTER = Scope(parts=frozenset(map(Part, _WHOLE)) | PATHS)
"""What is read first for a diagnosis of the whole cluster."""
FOR_A_READER = Scope(parts=WHOLE_CLUSTER.parts | {Part(Topic.RELEASE), Part(Topic.NEXT_NODES)})
"""Where doctor starts. A repair or a guard has no use for other releases, or for what has not broken yet."""
