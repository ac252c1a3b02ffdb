"""Subnets and their route tables, as EC2 describes them."""

from collections.abc import Collection, Iterable

from eksready.clients.aws import Aws
from eksready.model.requests import PlacedSubnet, Vpc
from eksready.sources.live.network.routing import tables_by_subnet
from eksready.sources.live.replies import Reply


def described(aws: Aws, ids: Collection[str]) -> list[Reply]:
    """A subnet that does not exist is left out. Naming one without a filter would fail the whole call."""
    pages = aws.ec2.get_paginator("describe_subnets").paginate(Filters=[{"Name": "subnet-id", "Values": sorted(ids)}])
    return [each for page in pages for each in page.get("Subnets", ())]


def _route_tables(aws: Aws, vpc: str, ids: Iterable[str]) -> dict[str, Reply]:
    """By subnet. Those of a shared VPC are not visible, and so are left out."""
    pages = aws.ec2.get_paginator("describe_route_tables").paginate(Filters=[{"Name": "vpc-id", "Values": [vpc]}])
    tables: dict[str, Reply] = {x["RouteTableId"]: x for page in pages for x in page.get("RouteTables", ())}
    table_of = tables_by_subnet(list(tables.values()), vpc)
    return {each: tables[key] for each in ids for key in table_of(each).keys}


def read_subnets(aws: Aws, ids: Collection[str]) -> dict[str, PlacedSubnet]:
    """One for each ID."""
    found, everything = {each: PlacedSubnet(each, exists=False) for each in ids}, described(aws, ids)
    for name in {each["VpcId"] for each in everything}:
        subnets = {each["SubnetId"]: each for each in everything if each["VpcId"] == name}
        # Its subnets' ranges are all that is read of the VPC's.
        vpc = Vpc(name, tuple(each["CidrBlock"] for each in subnets.values() if each.get("CidrBlock")))
        tables = _route_tables(aws, name, subnets)
        for key, each in subnets.items():
            found[key] = PlacedSubnet(
                key,
                each["AvailabilityZone"],
                each.get("AvailabilityZoneId", ""),
                vpc,
                is_public=any(map(_leads_to_gateway, tables.get(key, {}).get("Routes", ()))),
                gives_public_address=each.get("MapPublicIpOnLaunch", False),
                has_ipv6=bool(each.get("Ipv6CidrBlockAssociationSet")),
                gives_ipv6_address=each.get("AssignIpv6AddressOnCreation", False),
                free_addresses=each["AvailableIpAddressCount"],
            )
    return found


def _leads_to_gateway(route: Reply) -> bool:
    return route.get("DestinationCidrBlock") == "0.0.0.0/0" and route.get("GatewayId", "").startswith("igw-")
