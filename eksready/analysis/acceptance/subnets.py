"""The subnets of a control plane, a node group and a Fargate profile."""

import re
from collections.abc import Callable, Iterator

from eksready.analysis.acceptance.table import (
    API,
    GUIDE,
    MEASURED,
    Fault,
    Neighbours,
    UndecidedError,
    alone,
    among,
    surely,
)
from eksready.model.findings import Severity
from eksready.model.fixes import SetArguments
from eksready.model.requests import NO_SUBNETS, Kind, PlacedSubnet, Request, Template
from eksready.model.unknown import Unknown, known_or
from eksready.model.values import sequence
from eksready.model.wording import plural, some

_OF_CLUSTER, _OWN = "vpc_config.subnet_ids", "subnet_ids"
_COMPUTE = (Kind.NODE_GROUP, Kind.FARGATE_PROFILE)
_REQUIREMENTS = f"{GUIDE}, network-reqs"
_NO_CONTROL_PLANE = ("use1-az3", "usw1-az2", "cac1-az3")
_LEAST_FREE = 6
_EDGE_ZONE = re.compile(r"[a-z]{2}-[a-z-]+-\d+-(?P<place>[a-z]{3})-.*")
"""The name of a Local Zone, or with wl1 as its place, of a Wavelength Zone."""


def _where(
    request: Request, is_bad: Callable[[PlacedSubnet], bool], text: str, advice: str, *, may_warn: bool = False
) -> Iterator[Fault]:
    """One fault for all the bad subnets, if the request surely names one. With ``may_warn``, also if it may."""
    choice = request.subnets
    if bad := [each.name for each in choice.subnets if is_bad(each)]:
        is_sure = choice.exact or (choice.names_one and len(bad) == len(choice.subnets))
        if not is_sure and not may_warn:
            raise UndecidedError("which of several subnets it names was not traced")
        yield Fault(f"{text}: {some(bad, 3)}", advice, surely(is_sure))


def _clusters_vpcs(cluster: Request | None) -> set[str]:
    """The names of those that it may be in. Empty if it may be in any."""
    if cluster and (given := known_or(cluster["vpc_config.vpc_id"].text(), "")):
        return {given}
    choice = cluster.subnets if cluster else NO_SUBNETS
    return _vpc_names(cluster) if (choice.exact or choice.names_one) and all(x.vpc for x in choice.subnets) else set()


def _vpc_names(request: Request | None) -> set[str]:
    return {each.vpc.name for each in request.subnets.subnets if each.vpc} if request else set()


@alone((Kind.CLUSTER, *_COMPUTE), "Its subnets exist.", f"{API}, CreateCluster", _OF_CLUSTER, _OWN)
def subnets_exist(request: Request) -> Iterator[Fault]:
    # The credentials that looked may be for another account than Terraform's.
    if absent := [each.name for each in request.subnets.subnets if not each.exists]:
        yield Fault(f"EC2 has no subnet {some(absent, 3)} here", "check the IDs and the region", Severity.WARNING)


@alone(Kind.CLUSTER, "Its subnets are in at least two Availability Zones.", _REQUIREMENTS, _OF_CLUSTER)
def two_zones(cluster: Request) -> Iterator[Fault]:
    if cluster["outpost_config"].is_set:
        return
    subnets, advice = cluster.subnets.subnets, "give it subnets in at least two zones"
    zones = [{each.zone for each in subnets}, {each.zone_id for each in subnets}]
    if len(sequence(cluster[_OF_CLUSTER].raw)) == 1 or (
        cluster.subnets.exact and cluster.subnets.complete and len(subnets) == 1
    ):
        yield Fault("it has one subnet, and so one Availability Zone", advice)
    elif cluster.subnets.complete and (zone := next((min(x) for x in zones if len(x) == 1 and min(x)), "")):
        yield Fault(f"all of its subnets are in one Availability Zone, {zone}", advice)


@alone(Kind.CLUSTER, "No subnet is in use1-az3, usw1-az2 or cac1-az3.", _REQUIREMENTS, _OF_CLUSTER, only_new=True)
def zones_have_a_control_plane(cluster: Request) -> Iterator[Fault]:
    zones = {each.zone_id for each in cluster.subnets.subnets}.intersection(_NO_CONTROL_PLANE)
    text = f"EKS runs no control plane in {some(sorted(zones))}, where it has a subnet"
    advice = "give the control plane subnets in other zones. Nodes may stay there"
    yield from _where(cluster, lambda x: x.zone_id in zones, text, advice, may_warn=True)


@alone(Kind.CLUSTER, "Each subnet has six free addresses.", _REQUIREMENTS, _OF_CLUSTER, only_new=True)
def room_for_the_control_plane(cluster: Request) -> Iterator[Fault]:
    text = f"a subnet has fewer than {_LEAST_FREE} free addresses"
    yield from _where(cluster, lambda x: known_or(x.free_addresses, _LEAST_FREE) < _LEAST_FREE, text, "use another")


@alone(
    (Kind.CLUSTER, *_COMPUTE),
    "No subnet is in a Wavelength Zone, nor for Fargate in a Local Zone.",
    f"{_REQUIREMENTS}, managed-node-groups and fargate",
    _OF_CLUSTER,
    _OWN,
)
def within_the_region(request: Request) -> Iterator[Fault]:
    def is_outside(subnet: PlacedSubnet) -> bool:
        return "-wl1-" in subnet.zone or (request.kind is Kind.FARGATE_PROFILE and bool(_EDGE_ZONE.match(subnet.zone)))

    advice = "use the region's own Availability Zones; only self-managed nodes run there"
    yield from _where(request, is_outside, "a subnet is in a Local Zone or a Wavelength Zone", advice)


@alone(Kind.CLUSTER, "Its subnets are in one VPC, which never changes.", _REQUIREMENTS, _OF_CLUSTER)
def one_vpc(cluster: Request) -> Iterator[Fault]:
    names = _vpc_names(cluster) | ({known_or(cluster.before.at("vpc_config.vpc_id").text(), "")} - {""})
    if len(names) > 1 and cluster.subnets.exact:
        yield Fault(f"its subnets would be in more than one VPC: {some(sorted(names))}", "use subnets of its own VPC")


@among(_COMPUTE, "Its subnets are in the cluster's VPC.", MEASURED)
def in_the_clusters_vpc(request: Request, others: Neighbours) -> Iterator[Fault]:
    if names := _clusters_vpcs(others.cluster):
        text = f"a subnet is not in the cluster's VPC ({some(sorted(names))})"
        yield from _where(request, lambda x: x.vpc is not None and x.vpc.name not in names, text, "use that VPC's")


@among(
    (Kind.CLUSTER, Kind.NODE_GROUP),
    "Its security groups, and those of its template, are in the cluster's VPC.",
    MEASURED,
    "vpc_config.security_group_ids",
    "launch_template",
)
def groups_in_the_vpc(request: Request, others: Neighbours) -> Iterator[Fault]:
    names = _clusters_vpcs(others.cluster) if request.security_groups else set()
    for group in request.security_groups if names else ():
        if group.vpc and group.vpc.name not in names:
            # A group can be associated with a second VPC.
            yield Fault(f"{group.address} is not in the cluster's VPC", "give it that vpc_id", Severity.WARNING)
        elif group.vpc is None and not any(each.startswith("vpc-") for each in names):
            yield Fault(f"{group.address} has no vpc_id, so it is in the default VPC", "give it the cluster's vpc_id")


@among((Kind.CLUSTER, *_COMPUTE), "In an IPv6 cluster, each subnet has an IPv6 range.", _REQUIREMENTS, _OF_CLUSTER)
def ipv6_ranges(request: Request, others: Neighbours) -> Iterator[Fault]:
    if others.is_ipv6:
        text = "the cluster's ip_family is ipv6, and a subnet has no IPv6 range"
        yield from _where(request, lambda x: x.has_ipv6 is False, text, "give each an ipv6_cidr_block")


@among(Kind.NODE_GROUP, "In an IPv6 cluster, each subnet assigns IPv6 addresses.", _REQUIREMENTS, only_new=True)
def ipv6_addresses(group: Request, others: Neighbours) -> Iterator[Fault]:
    if others.is_ipv6 and not _template_may_set(group, "ipv6_address_count", "ipv6_prefix_count"):
        text = "the cluster's ip_family is ipv6, and a subnet assigns no IPv6 address"
        advice = "set assign_ipv6_address_on_creation = true on each"
        yield from _where(group, lambda x: x.has_ipv6 is not False and x.gives_ipv6_address is False, text, advice)


@alone(Kind.NODE_GROUP, "A public subnet assigns public addresses.", _REQUIREMENTS, only_new=True)
def public_addresses(group: Request) -> Iterator[Fault]:
    def gives_none(subnet: PlacedSubnet) -> bool:
        return subnet.is_public is True and subnet.gives_public_address is False

    if not _template_may_set(group, "associate_public_ip_address"):
        advice = "set map_public_ip_on_launch = true on each, or use private subnets"
        for fault in _where(group, gives_none, "a public subnet assigns no public address", advice):
            own = (x.name for x in group.subnets.subnets if gives_none(x) and re.search(r"(^|(?<!data)\.)aws_", x.name))
            yield fault._replace(code=tuple(SetArguments(each, {"map_public_ip_on_launch": True}) for each in own))


def _template_may_set(group: Request, *names: str) -> bool:
    if not isinstance(group.template, Template):
        return group.template is not None
    interfaces = group.template.values["network_interfaces"].blocks()
    return isinstance(interfaces, Unknown) or any(each[name].is_set for each in interfaces for name in names)


@alone(Kind.NODE_GROUP, "Its subnets have an address for each node.", f"{API}, Issue", only_new=True)
def room_for_nodes(group: Request) -> Iterator[Fault]:
    free = [each.free_addresses for each in group.subnets.subnets]
    counts, wanted = (
        [x for x in free if isinstance(x, int)],
        known_or(group["scaling_config.desired_size"].number(0), 0),
    )
    if group.subnets.complete and len(counts) == len(free) and sum(counts) < wanted:
        text = f"it wants {plural(wanted, 'node')}, and its subnets have at most {sum(counts)} free addresses"
        yield Fault(text, "use larger subnets")


@alone(Kind.FARGATE_PROFILE, "Its subnets are private.", f"{API}, CreateFargateProfile", only_new=True)
def private_subnets(profile: Request) -> Iterator[Fault]:
    text = "Fargate takes only private subnets, and one has a route to an internet gateway"
    yield from _where(profile, lambda x: x.is_public is True, text, "use private subnets")
