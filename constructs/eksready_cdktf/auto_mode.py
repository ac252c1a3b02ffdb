"""EKS Auto Mode, which runs the nodes, networking, DNS, block storage and load balancing."""

from collections.abc import Sequence

from eksready.model.pools import BUILT_IN
from eksready_cdktf import arguments, iam
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Construct, eks_cluster

CLUSTER_POLICIES = (
    "AmazonEKSBlockStoragePolicy",
    "AmazonEKSComputePolicy",
    "AmazonEKSLoadBalancingPolicy",
    "AmazonEKSNetworkingPolicy",
)
_NODE_POLICIES = ("AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly")


def checked_pools(owner: str, enabled: bool, pools: Sequence[str] | None) -> tuple[str, ...]:
    if not arguments.flag(f"{owner}: auto_mode", enabled):
        if pools is not None:
            raise ValueError(f"{owner}: auto_mode_pools is set, and Auto Mode is off. Write auto_mode=True.")
        return ()
    names = arguments.items(f"{owner}: auto_mode_pools", BUILT_IN if pools is None else pools, '["system"]')
    return tuple(sorted({arguments.one_of(f"{owner}: an Auto Mode pool", name, BUILT_IN) for name in names}))


def node_role(scope: Construct, account: Account, cluster_name: str, policy_arns: Sequence[str]) -> iam.Role:
    trust, grants = iam.service_trust("ec2"), iam.Grants(_NODE_POLICIES, policy_arns)
    return iam.new_role(scope, "role-for-auto-mode", account, f"{cluster_name}-auto-node", trust, grants)


def compute_config(pools: Sequence[str], role: iam.Role) -> eks_cluster.EksClusterComputeConfig:
    # The role belongs to the built-in pools, and EKS takes both or neither.
    return eks_cluster.EksClusterComputeConfig(
        enabled=True, node_pools=list(pools) or None, node_role_arn=role.arn if pools else None
    )


def storage_config() -> eks_cluster.EksClusterStorageConfig:
    return eks_cluster.EksClusterStorageConfig(
        block_storage=eks_cluster.EksClusterStorageConfigBlockStorage(enabled=True)
    )
