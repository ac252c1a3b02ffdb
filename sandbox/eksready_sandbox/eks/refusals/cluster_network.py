"""A cluster's subnets, its range for services and its endpoints."""

from ipaddress import IPv4Network, IPv6Network, ip_network

from eksready_sandbox.aws import network
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import EksError, invalid_parameter
from eksready_sandbox.eks.refusals import existence
from eksready_sandbox.json_types import Json, dig

_UNSUPPORTED_ZONES = ("use1-az3", "usw1-az2", "cac1-az3")
_FREE_ADDRESSES = 6
_PRIVATE = tuple(map(IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")))
_FOR_EXAMPLES = tuple(map(IPv4Network, ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")))
_RESERVED = (*_PRIVATE, *_FOR_EXAMPLES, *map(IPv4Network, ("100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16")))


def check_creation(call: Call, vpc_config: Json) -> None:
    """`vpc_config` is the request's `resourcesVpcConfig`, over EKS's defaults."""
    wanted, settings = vpc_config.get("subnetIds", []), call.get("kubernetesNetworkConfig", {})
    subnets = existence.subnets(call, wanted)
    is_ipv6 = settings.get("ipFamily") == "ipv6"
    _check_endpoints(vpc_config, is_ipv6=is_ipv6)
    if len({each["VpcId"] for each in subnets}) > 1:
        raise invalid_parameter("Subnets specified must belong to the same VPC")
    if len(network.zones_of(subnets)) < (1 if call.get("outpostConfig") else 2):
        raise invalid_parameter("Subnets specified must be in at least two different AZs")
    existence.check_groups(call, vpc_config["securityGroupIds"], subnets[0]["VpcId"])
    _check_zones(call, subnets)
    _check_subnets(subnets, is_ipv6=is_ipv6)
    if services := settings.get("serviceIpv4Cidr"):
        if is_ipv6:
            raise invalid_parameter("serviceIpv4Cidr cannot be specified when ipFamily is ipv6.")
        _check_service_range(services, _vpc_ranges(call, subnets))


def check_update(call: Call, vpc_config: Json) -> None:
    """`vpc_config` is the `resourcesVpcConfig` that the cluster would have."""
    cluster, is_ipv6 = call.cluster, call.cluster.is_ipv6
    _check_endpoints(vpc_config, is_ipv6=is_ipv6)
    existence.check_groups(call, call["resourcesVpcConfig"].get("securityGroupIds", []), vpc_config["vpcId"])
    if not (wanted := call["resourcesVpcConfig"].get("subnetIds")):
        return
    subnets = existence.subnets(call, wanted)
    if any(each["VpcId"] != vpc_config["vpcId"] for each in subnets):
        raise invalid_parameter(f"Provided subnets must belong to the cluster's VPC, {vpc_config['vpcId']}.")
    if network.zones_of(subnets) != cluster.zones:
        new, first = (",".join(sorted(each)) for each in (network.zones_of(subnets), cluster.zones))
        raise invalid_parameter(
            f"Provided subnets belong to the AZs '{new}'. But they should belong to the exact set of AZs '{first}' "
            "in which subnets were provided during cluster creation."
        )
    added = [each for each in wanted if each not in cluster.document["resourcesVpcConfig"]["subnetIds"]]
    _check_subnets(existence.subnets(call, added), is_ipv6=is_ipv6)


def _check_zones(call: Call, subnets: list[Json]) -> None:
    refused = [each["AvailabilityZone"] for each in subnets if each["AvailabilityZoneId"] in _UNSUPPORTED_ZONES]
    if refused:
        zones = call.world.account.items("ec2", "describe_availability_zones", "AvailabilityZones", call.region)
        others = ", ".join(each["ZoneName"] for each in zones if each["ZoneId"] not in _UNSUPPORTED_ZONES)
        raise EksError(
            400,
            "UnsupportedAvailabilityZoneException",
            f"Cannot create cluster '{call['name']}' because EKS does not support creating control plane instances in "
            f"{refused[0]}, the targeted availability zone. Retry cluster creation using control plane subnets that "
            f"span at least two of these availability zones: {others}.",
        )


def _check_subnets(subnets: list[Json], *, is_ipv6: bool) -> None:
    for subnet in subnets:
        name, free = subnet["SubnetId"], subnet["AvailableIpAddressCount"]
        if free < _FREE_ADDRESSES:
            raise invalid_parameter(f"Subnet {name} has {free} free IP addresses, and needs {_FREE_ADDRESSES}.")
        if is_ipv6 and not subnet.get("Ipv6CidrBlockAssociationSet"):
            raise invalid_parameter(f"Subnet {name} has no IPv6 CIDR block, which it needs when ipFamily is ipv6.")


def _check_service_range(text: str, vpc_ranges: list[str]) -> None:
    services = _parsed(text)
    if not isinstance(services, IPv4Network):
        raise invalid_parameter(f"The serviceIpv4Cidr {text} is not an IPv4 CIDR block.")
    if not any(map(services.subnet_of, _PRIVATE)):
        raise invalid_parameter(f"The serviceIpv4Cidr {text} must be within RFC1918 range.")
    if not 12 <= services.prefixlen <= 24:
        raise invalid_parameter(f"The serviceIpv4Cidr {text} must have netmask size between /12 and /24 inclusive.")
    for each in vpc_ranges:
        if services.overlaps(IPv4Network(each, strict=False)):
            raise invalid_parameter(f"The serviceIpv4Cidr {text} overlaps the VPC's CIDR block {each}.")


def _vpc_ranges(call: Call, subnets: list[Json]) -> list[str]:
    return [
        block["CidrBlock"]
        for vpc in call.world.account.items("ec2", "describe_vpcs", "Vpcs", call.region)
        if any(each["VpcId"] == vpc["VpcId"] for each in subnets)
        for block in vpc["CidrBlockAssociationSet"]
        if dig(block, "CidrBlockState", "State") == "associated"
    ]


def _check_endpoints(vpc_config: Json, *, is_ipv6: bool) -> None:
    if not vpc_config["endpointPublicAccess"]:
        if not vpc_config["endpointPrivateAccess"]:
            raise invalid_parameter("Private and public endpoint access cannot be false")
        return
    ranges = {text: _parsed(text) for text in vpc_config.get("publicAccessCidrs", [])}
    invalid = [text for text, each in ranges.items() if each is None or (each.version == 6 and not is_ipv6)]
    reserved = [
        text for text, each in ranges.items() if isinstance(each, IPv4Network) and any(map(each.subnet_of, _RESERVED))
    ]
    for verdict, texts in (("invalid", invalid), ("not allowed", reserved)):
        if texts:
            raise invalid_parameter(f"The following CIDRs are {verdict} in publicAccessCidrs: [{', '.join(texts)}]")


def _parsed(text: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None
