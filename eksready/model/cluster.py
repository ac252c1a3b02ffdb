"""A cluster, with everything that the rules may ask of it."""

from dataclasses import dataclass, field
from enum import StrEnum

from eksready.model.addons import Addon, Workload
from eksready.model.budgets import Budget
from eksready.model.changes import Change
from eksready.model.compute import NOT_READ, FargateProfile, HealthIssue, Node, NodeGroup, NodePool
from eksready.model.iam import Role
from eksready.model.network import Addresses
from eksready.model.start_up import StartUps
from eksready.model.system import SystemSoftware
from eksready.model.transition import Transition
from eksready.model.unknown import Maybe
from eksready.model.webhooks import Webhook

CLUSTER_TAG = "kubernetes.io/cluster/"
"""With a cluster's name after it, the key of the tag that ties an AWS resource to that cluster."""

LEFT_ALONE = "--aws-only leaves Kubernetes alone"
"""The reason for what is unread because the user asked for that."""


def log_group_name(cluster_name: str) -> str:
    """Where EKS sends the control plane's logs."""
    return f"/aws/eks/{cluster_name}/cluster"


class Dialect(StrEnum):
    """The language that fixes are written in."""

    PYTHON = "python"
    HCL = "hcl"
    JSON = "json"


@dataclass(frozen=True)
class Unread:
    """Something that Kubernetes was asked for and did not give."""

    what: str
    """A plural, such as ``nodes``."""
    reason: str


@dataclass(frozen=True)
class Cluster:
    name: str
    address: str
    dialect: Dialect
    live: bool = False
    """Read from AWS. Otherwise it describes code, and its groups stand in for their nodes."""
    arn: str = ""
    version: Maybe[str] = NOT_READ
    addons: tuple[Addon, ...] = ()
    node_groups: tuple[NodeGroup, ...] = ()
    fargate_profiles: tuple[FargateProfile, ...] = ()
    node_pools: tuple[NodePool, ...] = ()
    nodes: Maybe[tuple[Node, ...]] = NOT_READ
    unseen_compute: str = ""
    """Why there may be compute beyond what is listed. Empty when the lists are complete."""
    auto_mode: bool = False
    has_autoscaler: bool = False
    private_endpoint: Maybe[bool] = NOT_READ
    self_installed: Maybe[tuple[Workload, ...]] = NOT_READ
    """Workloads that supply a prerequisite without being an EKS add-on, such as cert-manager from Helm."""
    pod_identities: Maybe[frozenset[tuple[str, str]]] = NOT_READ
    """The namespace and service account of each Pod Identity association."""
    role: Maybe[Role] | None = None
    """The cluster role. None if the source does not look at IAM."""
    ip_family: Maybe[str] = NOT_READ
    bootstraps_addons: Maybe[bool] = NOT_READ
    """EKS installs its own CNI, kube-proxy and CoreDNS when it creates the cluster."""
    change: Change | None = None
    successor: str = ""
    """Where the plan that deletes this cluster creates one of the same name."""
    transition: Transition = field(default_factory=Transition)
    hybrid: bool = False
    """Nodes from outside AWS may join."""
    departing: tuple[Addon, ...] = ()
    """Add-ons that the plan deletes."""
    releases: frozenset[str] = frozenset()
    """Well-known software, such as cert-manager or karpenter, that the plan installs with Helm or manifests."""
    examined: bool = False
    """Read in full for a diagnosis, not just as far as some add-ons need."""
    status: str = "ACTIVE"
    issues: tuple[HealthIssue, ...] = ()
    unread: tuple[Unread, ...] = ()
    start_ups: StartUps | None = None
    """This and the rest are None where the source did not look."""
    addresses: Addresses | None = None
    budgets: Maybe[tuple[Budget, ...]] | None = None
    webhooks: Maybe[tuple[Webhook, ...]] | None = None
    system: Maybe[SystemSoftware] | None = None
    corefile: str | None = None
    """As CoreDNS's ConfigMap has it."""

    def addon(self, name: str) -> Addon | None:
        return next((addon for addon in self.addons if addon.name == name), None)
