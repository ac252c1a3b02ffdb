"""Subnets, route tables, NAT gateways and VPC endpoints, from EC2's replies."""

from collections.abc import Callable
from ipaddress import IPv4Network, IPv6Network, ip_network

from eksready.model.iam import parsed
from eksready.model.topology import Endpoint, Named, NatGateway, Route, RouteTable, Subnet, Target
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live.network.listing import service_name
from eksready.sources.live.replies import Reply

_MAIN = "main"
_TARGET_KEYS = (
    *("GatewayId", "NatGatewayId", "EgressOnlyInternetGatewayId", "TransitGatewayId", "VpcPeeringConnectionId"),
    *("InstanceId", "NetworkInterfaceId", "LocalGatewayId", "CarrierGatewayId", "CoreNetworkArn", "VpcEndpointId"),
)
_TARGETS = {
    "local": Target.LOCAL,
    "igw": Target.INTERNET_GATEWAY,
    "eigw": Target.EGRESS_ONLY_GATEWAY,
    "nat": Target.NAT_GATEWAY,
}

BySubnet = Callable[[str], Named]


def tables_by_subnet(tables: Maybe[list[Reply]], vpc: str) -> BySubnet:
    if isinstance(tables, Unknown):
        return lambda _: Named(unseen=tables.reason)
    linked = {
        _MAIN if link.get("Main") else link.get("SubnetId"): Named((table["RouteTableId"],))
        for table in tables
        for link in table.get("Associations", ())
        if table.get("VpcId") == vpc
        and link.get("AssociationState", {}).get("State") not in ("disassociated", "failed")
    }
    main = linked.get(_MAIN, Named(unseen="its route table is not visible, as in a shared VPC"))
    return lambda subnet: linked.get(subnet, main)


def subnet_from(tables: BySubnet, acls: BySubnet, subnet: Reply) -> Subnet:
    key = subnet["SubnetId"]
    ipv6 = (
        IPv6Network(each["Ipv6CidrBlock"], strict=False)
        for each in subnet.get("Ipv6CidrBlockAssociationSet", ())
        if each.get("Ipv6CidrBlockState", {}).get("State", "associated").startswith("associat")
    )
    return Subnet(
        key,
        key,
        vpc=Named((subnet["VpcId"],)),
        table=tables(key),
        acl=acls(key),
        ipv4=IPv4Network(subnet["CidrBlock"], strict=False) if subnet.get("CidrBlock") else None,
        ipv6=next(ipv6, None),
        gives_public_address=subnet.get("MapPublicIpOnLaunch", False),
    )


def table_from(table: Reply) -> RouteTable:
    # A gateway endpoint lists its tables itself.
    routes = (
        each
        for each in table.get("Routes", ())
        if not (each.get("DestinationPrefixListId") and _via(each).startswith("vpce-"))
    )
    return RouteTable(table["RouteTableId"], table["RouteTableId"], tuple(map(_route, routes)))


def _via(route: Reply) -> str:
    return next((route[key] for key in _TARGET_KEYS if route.get(key)), "")


def _route(route: Reply) -> Route:
    via, block = _via(route), route.get("DestinationCidrBlock") or route.get("DestinationIpv6CidrBlock")
    listed = Unknown(f"the ranges of {route.get('DestinationPrefixListId')} are not read")
    target = _TARGETS.get(via.partition("-")[0], Target.ELSEWHERE)
    return Route(
        ip_network(block, strict=False) if block else listed,
        Target.BLACKHOLE if route.get("State") == "blackhole" else target,
        Named((via,)) if via and target is not Target.LOCAL else Named(),
    )


def nat_gateway_from(gateway: Reply) -> NatGateway:
    key, addresses = gateway["NatGatewayId"], gateway.get("NatGatewayAddresses", ())
    is_public = gateway.get("ConnectivityType", "public") == "public"
    public = tuple(IPv4Network(each["PublicIp"]) for each in addresses if each.get("PublicIp"))
    return NatGateway(
        key,
        key,
        subnet=Named((gateway["SubnetId"],)) if gateway.get("SubnetId") else Named(),
        is_public=is_public,
        addresses=public if public or not is_public else Unknown(f"{key} shows no public address"),
        state=gateway.get("State", "available"),
    )


def endpoint_from(region: str, endpoint: Reply) -> Endpoint:
    key = endpoint["VpcEndpointId"]
    return Endpoint(
        key,
        key,
        vpc=Named((endpoint["VpcId"],)),
        service=service_name(region, endpoint.get("ServiceName", "")),
        is_gateway=endpoint.get("VpcEndpointType", "Gateway") == "Gateway",
        tables=Named(tuple(endpoint.get("RouteTableIds", ()))),
        subnets=Named(tuple(endpoint.get("SubnetIds", ()))),
        groups=Named(tuple(each["GroupId"] for each in endpoint.get("Groups", ()))),
        private_dns=endpoint.get("PrivateDnsEnabled", False),
        state=endpoint.get("State", "available").lower(),
        policy=parsed(endpoint.get("PolicyDocument")),
    )
