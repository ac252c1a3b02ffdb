"""Commands that show a live cluster's subnets, and what uses them."""

from collections.abc import Iterable

from eksready.analysis import commands
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile
from eksready.model.fixes import Fix, ShellCommand
from eksready.model.network import Subnet
from eksready.model.unknown import known_or
from eksready.rules import fixes


def subnets(cluster: Cluster) -> ShellCommand:
    """Those of its VPC, or of the region if the VPC was not read."""
    vpcs = list(known_or(cluster.network.vpcs, {})) if cluster.network else []
    which = ("--filters", f"Name=vpc-id,Values={','.join(vpcs)}") if vpcs else ()
    shown = "Subnets[].[SubnetId,AvailabilityZone,CidrBlock,AvailableIpAddressCount,Tags]"
    return commands.aws(cluster.region, "ec2", "describe-subnets", *which, "--query", shown)


def holders(cluster: Cluster, advice: str, full: Iterable[Subnet]) -> Fix:
    """The advice, with the command that shows what has taken these subnets' addresses."""
    ids = ",".join(each.id for each in full)
    which = ("--filters", f"Name=subnet-id,Values={ids}")
    shown = "NetworkInterfaces[].[SubnetId,NetworkInterfaceId,Status,length(PrivateIpAddresses),Description]"
    listing = commands.aws(
        cluster.region, "ec2", "describe-network-interfaces", *which, "--query", shown, "--output", "text"
    )
    code = " (in code: env in the vpc-cni add-on's configuration)" * ("WARM_IP_TARGET" in advice)
    return fixes.with_command(
        cluster, advice, listing if ids else subnets(cluster), more=f"{code}. See what holds them"
    )


def add_eni_config(cluster: Cluster) -> Fix:
    return fixes.with_command(cluster, fixes.ADD_ENI_CONFIG, subnets(cluster), more=". See the subnets to choose from")


def describe_profile(cluster: Cluster, profile: FargateProfile) -> ShellCommand:
    return commands.eks(cluster, "describe-fargate-profile", "--fargate-profile-name", profile.name)
