"""What the kinds of compute have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from eksready.model import compute
from eksready_cdktf.account import Account
from eksready_cdktf.binding import TerraformResource, eks_cluster
from eksready_cdktf.terraform import Dependable


@dataclass(frozen=True)
class Site:
    """The cluster, as its compute sees it."""

    name: str
    resource: eks_cluster.EksCluster
    account: Account
    subnet_ids: Sequence[str]
    routes: Sequence[TerraformResource]
    ipv6: bool
    prefixes: bool
    """The CNI hands out addresses from prefixes, as it always does with IPv6."""

    @property
    def security_group_id(self) -> str:
        return self.resource.vpc_config.cluster_security_group_id

    @property
    def service_cidr(self) -> str:
        network = self.resource.kubernetes_network_config
        return network.service_ipv6_cidr if self.ipv6 else network.service_ipv4_cidr


@dataclass(frozen=True)
class ComputeResource:
    """A node group, Auto Scaling group or Fargate profile in the stack, which add-ons may have to wait for."""

    resource: Dependable
    model: compute.NodeGroup | compute.FargateProfile
    fingerprint: Sequence[object]
    """Changes whenever the nodes may, which makes the guard run again."""
    waits: bool = True
    """May be given an edge to the add-ons that nodes need. One with ``create_before_destroy`` may not."""
