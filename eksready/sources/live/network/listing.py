"""The calls that describe VPCs: one for each kind of part, however many VPCs there are, and all side by side."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from eksready.clients.aws import Aws, side_by_side
from eksready.frozen import frozen
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.replies import Reply

MOST_VPCS = 200
"""EC2's limit on the values of a filter."""

_DNS_ATTRIBUTES = ("enableDnsSupport", "enableDnsHostnames")


@frozen
class Listing:
    """EC2's replies about some VPCs."""

    vpcs: Maybe[list[Reply]]
    subnets: Maybe[list[Reply]]
    tables: Maybe[list[Reply]]
    nat_gateways: Maybe[list[Reply]]
    endpoints: Maybe[list[Reply]]
    groups: Maybe[list[Reply]]
    acls: Maybe[list[Reply]]
    dhcp_options: Maybe[list[Reply]]
    prefix_lists: Mapping[str, str]
    """By its ID, the service of each of AWS's own lists. Empty if no rule names a list."""


def list_parts(aws: Aws, vpcs: Collection[str]) -> Listing:
    within = [{"Name": "vpc-id", "Values": sorted(vpcs)}]
    calls = (
        _call(aws, "describe_vpcs", "Vpcs", Filters=within),
        _call(aws, "describe_subnets", "Subnets", Filters=within),
        _call(aws, "describe_route_tables", "RouteTables", Filters=within),
        _call(aws, "describe_nat_gateways", "NatGateways", Filter=within),
        _call(aws, "describe_vpc_endpoints", "VpcEndpoints", Filters=within),
        _call(aws, "describe_security_groups", "SecurityGroups", Filters=within),
        _call(aws, "describe_network_acls", "NetworkAcls", Filters=within),
    )
    found, subnets, tables, nat_gateways, endpoints, groups, acls = side_by_side(calls)
    options = sorted({each.get("DhcpOptionsId", "default") for each in known_or(found, [])} - {"default"})
    rules = (x for each in known_or(groups, []) for x in each.get("IpPermissionsEgress", ()))
    named = [{"Name": "dhcp-options-id", "Values": options}]
    dhcp, lists = side_by_side(
        (
            _call(aws, "describe_dhcp_options", "DhcpOptions", Filters=named) if options else list,
            _call(aws, "describe_prefix_lists", "PrefixLists") if any(x.get("PrefixListIds") for x in rules) else list,
        )
    )
    services = {each["PrefixListId"]: service_name(aws.region, each["PrefixListName"]) for each in known_or(lists, [])}
    return Listing(found, subnets, tables, nat_gateways, endpoints, groups, acls, dhcp, services)


def dns_attributes(aws: Aws, vpc: str) -> list[Maybe[bool]]:
    """DNS support, then DNS hostnames. EC2 gives one attribute of one VPC at a time."""

    def read(attribute: Any) -> Maybe[bool]:
        reply: Reply = aws.ec2.describe_vpc_attribute(VpcId=vpc, Attribute=attribute)
        value = reply.get(f"E{attribute[1:]}", {}).get("Value")
        return Unknown(f"EC2 did not give {attribute}") if value is None else bool(value)

    return side_by_side(partial(read, each) for each in _DNS_ATTRIBUTES)


def service_name(region: str, name: str) -> str:
    """``ecr.api`` for ``com.amazonaws.REGION.ecr.api``. Another region's or another owner's keeps its whole name."""
    prefix = f"com.amazonaws.{region}."
    return name.removeprefix("cn.").removeprefix(prefix) if name.removeprefix("cn.").startswith(prefix) else name


def _call(aws: Aws, operation: Any, key: str, **arguments: Any) -> Callable[[], list[Reply]]:
    return lambda: [x for page in aws.ec2.get_paginator(operation).paginate(**arguments) for x in page.get(key, ())]
