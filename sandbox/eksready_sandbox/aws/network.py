"""Subnets, security groups and routes: whether an instance has a way to a cluster's endpoint."""

from collections.abc import Sequence
from ipaddress import ip_address, ip_network

from eksready_sandbox.aws.account import Account
from eksready_sandbox.aws.fleet import Machine
from eksready_sandbox.json_types import Json, dig


def existing_subnets(account: Account, region: str, subnet_ids: Sequence[str]) -> list[Json]:
    """Those of the subnets that exist."""
    subnets = account.items("ec2", "describe_subnets", "Subnets", region)
    return [subnet for wanted in subnet_ids for subnet in subnets if subnet["SubnetId"] == wanted]


def resolve_subnets(account: Account, region: str, subnet_ids: Sequence[str]) -> list[Json]:
    """The subnets that exist. Hand-written HCL often makes its IDs up; it then gets the default VPC's."""
    defaults = [each for each in account.items("ec2", "describe_subnets", "Subnets", region) if each["DefaultForAz"]]
    return existing_subnets(account, region, subnet_ids) or defaults[: max(len(subnet_ids), 1)]


def zones_of(subnets: list[Json]) -> frozenset[str]:
    """The names of their zones."""
    return frozenset(each["AvailabilityZone"] for each in subnets)


def is_public(account: Account, region: str, subnet: Json) -> bool:
    """Whether a subnet's default route leads to an internet gateway."""
    return any(map(_is_to_internet_gateway, _default_routes(account, region, subnet["VpcId"], subnet["SubnetId"])))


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


def reaches_endpoint(account: Account, machine: Machine, vpc_config: Json, *, check_routes: bool) -> bool:
    """Whether an instance can reach the API server of the cluster with this `resourcesVpcConfig`."""
    if vpc_config["endpointPrivateAccess"] and _reaches_privately(account, machine, vpc_config):
        return True
    return vpc_config["endpointPublicAccess"] and (not check_routes or _reaches_internet(account, machine))


def _reaches_privately(account: Account, machine: Machine, vpc_config: Json) -> bool:
    if machine.vpc_id != vpc_config["vpcId"]:
        return False
    for attribute, key in (("enableDnsSupport", "EnableDnsSupport"), ("enableDnsHostnames", "EnableDnsHostnames")):
        reply = account.read("ec2", "describe_vpc_attribute", machine.region, VpcId=machine.vpc_id, Attribute=attribute)
        if not dig(reply, key, "Value"):
            return False
    guarding = {vpc_config["clusterSecurityGroupId"], *vpc_config["securityGroupIds"]}
    return any(
        _admits(rule, machine)
        for group in account.items("ec2", "describe_security_groups", "SecurityGroups", machine.region)
        if group["GroupId"] in guarding
        for rule in group["IpPermissions"]
    )


def _admits(rule: Json, machine: Machine) -> bool:
    protocol = rule["IpProtocol"]
    if protocol != "-1" and not (protocol in ("tcp", "6") and rule["FromPort"] <= 443 <= rule["ToPort"]):
        return False
    return any(pair["GroupId"] in machine.launch.security_groups for pair in rule.get("UserIdGroupPairs", [])) or any(
        ip_address(machine.address) in ip_network(block["CidrIp"], strict=False) for block in rule.get("IpRanges", [])
    )


def _reaches_internet(account: Account, machine: Machine) -> bool:
    return any(
        route.get("NatGatewayId") or (_is_to_internet_gateway(route) and machine.has_public_ip)
        for route in _default_routes(account, machine.region, machine.vpc_id, machine.subnet_id)
    )


def _default_routes(account: Account, region: str, vpc_id: str, subnet_id: str) -> list[Json]:
    tables = [t for t in account.items("ec2", "describe_route_tables", "RouteTables", region) if t["VpcId"] == vpc_id]
    own = [t for t in tables if any(link.get("SubnetId") == subnet_id for link in t["Associations"])]
    main = [t for t in tables if any(link.get("Main") for link in t["Associations"])]
    return [route for t in own or main for route in t["Routes"] if route.get("DestinationCidrBlock") == "0.0.0.0/0"]


def _is_to_internet_gateway(route: Json) -> bool:
    return str(route.get("GatewayId", "")).startswith("igw-")
