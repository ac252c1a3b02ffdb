"""A cluster, in three parts: what is asked of it (spec), what is seen (status), and what a plan does to it."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum

from eksready.frozen import frozen
from eksready.model.addons import Addon
from eksready.model.budgets import Budget
from eksready.model.calendar import Calendar
from eksready.model.changes import Change, Installer
from eksready.model.compute import NOT_READ, FargateProfile, HealthIssue, Node, NodeGroup, NodePool
from eksready.model.corefile import Corefile
from eksready.model.iam import Role
from eksready.model.identities import Identities
from eksready.model.insights import Insight
from eksready.model.installations import Installation
from eksready.model.network import Addresses
from eksready.model.node_access import Access
from eksready.model.releases import Release
from eksready.model.requests import Request
from eksready.model.scope import WHOLE_CLUSTER, Part, Topic
from eksready.model.start_up import StartUps
from eksready.model.system import SystemSoftware
from eksready.model.topology import ApiEndpoint, Network
from eksready.model.transition import Transition
from eksready.model.unknown import Maybe
from eksready.model.webhooks import Listener, Webhook

CLUSTER_TAG = "kubernetes.io/cluster/"
"""With a cluster's name after it, the key of the tag that ties an AWS resource to that cluster."""

LEFT_ALONE = "--aws-only leaves Kubernetes alone"
"""The reason for what is unread because the user asked for that."""

NOT_SAVED = "it is not in the snapshot"
"""The end of the reason for what a snapshot was never asked to hold."""


def log_group_name(cluster_name: str) -> str:
    """Where EKS sends the control plane's logs."""
    return f"/aws/eks/{cluster_name}/cluster"


class Dialect(StrEnum):
    """The language that fixes are written in."""

    PYTHON = "python"
    HCL = "hcl"
    JSON = "json"


@frozen
class Unread:
    """Something that Kubernetes was asked for and did not give."""

    what: str
    """A plural, such as ``nodes``."""
    reason: str


@frozen(kw_only=True)
class ClusterSpec:
    """The control plane's settings. Each add-on, node group and Fargate profile has a spec of its own."""

    version: Maybe[str] = NOT_READ
    standard_support_only: bool = False
    """Its upgrade policy is STANDARD, so EKS upgrades it where another cluster would enter extended support."""
    forces_upgrade: bool = False
    """``force_update_version`` is set, which tells EKS to upgrade it whatever its insights say."""
    auto_mode: bool = False
    hybrid: bool = False
    """Nodes from outside AWS may join."""
    ip_family: Maybe[str] = NOT_READ
    bootstraps_addons: Maybe[bool] = NOT_READ
    """EKS installs its own CNI, kube-proxy and CoreDNS when it creates the cluster."""
    role: Maybe[Role] | None = None
    """The cluster role. None if its policies were not read."""


@frozen(kw_only=True)
class ClusterStatus:
    """What AWS and Kubernetes show of a cluster that exists. A field is None if ``parts`` does not have it."""

    parts: frozenset[Part] = frozenset()
    """What was asked for, beside the nodes and the compute."""
    unread: tuple[Unread, ...] = ()
    phase: str = "ACTIVE"
    """What DescribeCluster calls its status."""
    issues: tuple[HealthIssue, ...] = ()
    nodes: Maybe[tuple[Node, ...]] = NOT_READ
    has_autoscaler_status: bool = False
    """The ConfigMap in which Cluster Autoscaler reports exists."""
    pod_identities: Maybe[frozenset[tuple[str, str]]] = NOT_READ
    """The namespace and service account of each Pod Identity association."""
    search_failure: str = ""
    """Why self-managed installations that were looked for may be missing from the cluster's list."""
    start_ups: StartUps | None = None
    addresses: Addresses | None = None
    budgets: Maybe[tuple[Budget, ...]] | None = None
    webhooks: Maybe[tuple[Webhook, ...]] | None = None
    cnis: Maybe[tuple[tuple[str, frozenset[str]], ...]] = ()
    """Each that runs, with the variables that its DaemonSet sets to true. Read only where ``system`` is not."""
    listeners: Maybe[tuple[Listener, ...]] | None = None
    system: Maybe[SystemSoftware] | None = None
    insights: Maybe[tuple[Insight, ...]] | None = None
    corefile: Maybe[Corefile] | None = None
    service_accounts: Mapping[str, Maybe[bool]] = field(default_factory=dict)
    """Whether each that was asked for exists, by NAMESPACE/NAME."""

    @property
    def is_whole(self) -> bool:
        """All of the cluster was read, and not just what some add-ons depend on."""
        return self.parts >= WHOLE_CLUSTER.parts

    @property
    def looks_ahead(self) -> bool:
        """The reader also wants to know what has not broken yet, and what was proved."""
        return Part(Topic.NEXT_NODES) in self.parts


_NOTHING_SEEN = ClusterStatus()


@frozen
class Cluster:
    """What every source gives, and every rule is a function of."""

    name: str
    address: str
    dialect: Dialect
    arn: str = ""
    spec: ClusterSpec = field(default_factory=ClusterSpec)
    status: ClusterStatus | None = None
    """None if the cluster was not read. Its groups then stand in for their nodes."""
    addons: tuple[Addon, ...] = ()
    self_managed: tuple[Installation, ...] = ()
    """Helm releases, and well-known software, such as cert-manager or Cilium, that manifests install."""
    node_groups: tuple[NodeGroup, ...] = ()
    fargate_profiles: tuple[FargateProfile, ...] = ()
    node_pools: tuple[NodePool, ...] = ()
    unseen_compute: str = ""
    """Why there may be compute beyond what is listed. Empty when the lists are complete."""
    installers: tuple[Installer, ...] = ()
    """What a plan has, beside its add-ons, that installs or may install software."""
    access: Maybe[Access] | None = None
    """None if it was not read."""
    identities: Identities = field(default_factory=Identities)
    network: Network | None = None
    """None if it was not read. The clusters of one plan share one."""
    endpoint: ApiEndpoint | None = None
    change: Change | None = None
    transition: Transition = field(default_factory=Transition)
    calendar: Calendar | None = None
    """None where its version is beside the point, as in a repair."""
    requests: tuple[Request, ...] = ()
    """Its resources in Terraform's code. Empty for a cluster that was only read."""
    clients: tuple[str, ...] = ()
    """The addresses of the resources that a plan creates through its Kubernetes API, as whoever runs Terraform."""

    @property
    def seen(self) -> ClusterStatus:
        """``status``, or for a cluster that has none, one in which nothing has been read."""
        return self.status or _NOTHING_SEEN

    @property
    def partition(self) -> str:
        return "".join(self.arn.split(":")[1:2]) or "aws"

    @property
    def region(self) -> str:
        """Empty while it has no ARN, as ``account`` is."""
        return "".join(self.arn.split(":")[3:4])

    @property
    def account(self) -> str:
        return "".join(self.arn.split(":")[4:5])

    @property
    def installations(self) -> tuple[Installation, ...]:
        return (*self.addons, *self.self_managed)

    @property
    def releases(self) -> tuple[Release, ...]:
        return tuple(each for each in self.self_managed if isinstance(each, Release))

    def addon(self, name: str) -> Addon | None:
        return next((addon for addon in self.addons if addon.name == name), None)

    def installation(self, name: str) -> Installation | None:
        """The add-on of that name, or else the same software from another installer."""
        return next((each for each in self.installations if each.name == name), None)
