"""What EKS asks of subnets, and the security group that it makes."""

from collections.abc import Sequence
from ipaddress import ip_address

from eksready_sandbox.aws.account import Account
from eksready_sandbox.aws.vpcs import vpcs_of
from eksready_sandbox.json_types import Json


def existing_subnets(account: Account, region: str, subnet_ids: Sequence[str]) -> list[Json]:
    """Those of the subnets that exist."""
    subnets = account.items("ec2", "describe_subnets", "Subnets", region)
    return [subnet for wanted in subnet_ids for subnet in subnets if subnet["SubnetId"] == wanted]


def zones_of(subnets: list[Json]) -> frozenset[str]:
    """The names of their zones."""
    return frozenset(each["AvailabilityZone"] for each in subnets)


def is_public(account: Account, region: str, subnet: Json) -> bool:
    """Whether a subnet's default route leads to an internet gateway."""
    route = vpcs_of(account, region).route(subnet["SubnetId"], ip_address("0.0.0.0"))
    return str(route.get("GatewayId", "")).startswith("igw-")


def create_cluster_security_group(account: Account, region: str, cluster: str, vpc_id: str, suffix: str) -> str:
    """The group that EKS makes for a cluster, whose members may all reach each other."""
    ec2 = account.client("ec2", region)
    name = f"eks-cluster-sg-{cluster}-{suffix}"
    tags = {"Name": name, "aws:eks:cluster-name": cluster, f"kubernetes.io/cluster/{cluster}": "owned"}
    group_id: str = ec2.create_security_group(
        GroupName=name,
        Description="EKS created security group applied to ENI that is attached to EKS Control Plane master nodes",
        VpcId=vpc_id,
        TagSpecifications=[
            {"ResourceType": "security-group", "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}
        ],
    )["GroupId"]
    ec2.authorize_security_group_ingress(
        GroupId=group_id, IpPermissions=[{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group_id}]}]
    )
    return group_id
