"""A cluster's address ranges: who may reach its endpoint, its services, and the networks of hybrid nodes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import combinations

from eksready.analysis.acceptance.table import API, GUIDE, MEASURED, Fault, alone
from eksready.model.findings import Severity
from eksready.model.requests import Kind, Request
from eksready.model.unknown import known_or
from eksready.model.values import sequence

Network = IPv4Network | IPv6Network

_PUBLIC = "vpc_config.public_access_cidrs"
_SERVICES = "kubernetes_network_config.service_ipv4_cidr"
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
_SHARED = "100.64.0.0/10"
_NOT_ROUTED = (*_PRIVATE, "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3")
_FOR_EXAMPLES = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
_MOST_PUBLIC = 40
_SERVICE_PREFIXES = range(12, 25)
_REMOTE = ("remote_node_networks", "remote_pod_networks")


def _networks(texts: Iterable[str]) -> Iterator[Network]:
    """What is not a range is the provider's to refuse."""
    for text in texts:
        with suppress(ValueError):
            yield ip_network(text, strict=False)


def _is_within(block: Network, ranges: Iterable[str]) -> bool:
    return any(block[0] in each and block[-1] in each for each in _networks(ranges))


def _of_vpc(cluster: Request) -> list[Network]:
    vpcs = {each.vpc for each in cluster.subnets.subnets}
    return list(_networks(vpc.ranges)) if len(vpcs) == 1 and (vpc := vpcs.pop()) else []


def _services(cluster: Request) -> Iterator[Network]:
    return _networks([known_or(cluster[_SERVICES].text(), "")])


@alone(
    Kind.CLUSTER,
    "public_access_cidrs has at most 40 ranges, none reserved, and IPv6 ones only in an IPv6 cluster.",
    f"{GUIDE}, cluster-endpoint; {API}, CreateCluster",
    _PUBLIC,
    "vpc_config.endpoint_public_access",
)
def public_ranges(cluster: Request) -> Iterator[Fault]:
    if cluster["vpc_config.endpoint_public_access"].flag(default=True) is not True:
        return
    if (count := len(sequence(cluster[_PUBLIC].raw))) > _MOST_PUBLIC:
        yield Fault(f"public_access_cidrs has {count} ranges, and {_MOST_PUBLIC} is the most", "join some of them")
    family = cluster["kubernetes_network_config.ip_family"]
    for block in _networks(cluster[_PUBLIC].known_strings()):
        if _is_within(block, _NOT_ROUTED):
            advice = "remove it, and let it in to the private endpoint with an ingress rule"
            yield Fault(f"public_access_cidrs holds the private range {block}", advice)
        elif _is_within(block, _FOR_EXAMPLES):
            # One report shows it refused, and the guide's own example has one.
            text = f"public_access_cidrs holds {block}, a range for examples that nobody has"
            yield Fault(text, "write your own", Severity.NOTE)
        elif block.version == 6 and family.text() in ("", "ipv4"):
            yield Fault(f"public_access_cidrs holds {block}, and only an IPv6 cluster takes IPv6 ranges", "remove it")


@alone(
    Kind.CLUSTER,
    "The range of services is private, from /12 to /24, outside the VPC, and left out for IPv6.",
    f"{API}, CreateCluster",
)
def service_range(cluster: Request) -> Iterator[Fault]:
    for block in _services(cluster):
        if cluster.is_ipv6:
            yield Fault("it has an IPv4 range for services, and EKS chooses that of an IPv6 cluster", "leave it out")
        elif block.prefixlen not in _SERVICE_PREFIXES or not _is_within(block, _PRIVATE):
            advice = "write a private range from /12 to /24, such as 172.20.0.0/16"
            yield Fault(f"its range for services is {block}", advice)
        elif shared := next(filter(block.overlaps, _of_vpc(cluster)), None):
            yield Fault(f"its range for services, {block}, overlaps the VPC ({shared})", "choose another range")


@alone(
    Kind.CLUSTER,
    "Remote networks are private, and overlap neither each other, the VPC nor the range of services.",
    f"{API}, CreateCluster; {MEASURED}",
    "remote_network_config",
)
def remote_ranges(cluster: Request) -> Iterator[Fault]:
    config = cluster["remote_network_config"]
    remote = [block for name in _REMOTE for block in _networks(config[name]["cidrs"].known_strings())]
    if remote and not config[_REMOTE[0]]["cidrs"].is_set:
        yield Fault("it has remote pod networks, and no remote node network", "name the networks of its hybrid nodes")
    for one, other in combinations(remote, 2):
        if one.overlaps(other):
            yield Fault(f"its remote networks {one} and {other} overlap", "give nodes and pods separate ranges")
    for block in remote:
        if not _is_within(block, (*_PRIVATE, _SHARED)):
            yield Fault(f"its remote network {block} is not private", f"use a private range, or one in {_SHARED}")
        for what, others in (("the VPC", _of_vpc(cluster)), ("its range for services", _services(cluster))):
            if shared := next(filter(block.overlaps, others), None):
                yield Fault(f"its remote network {block} overlaps {what} ({shared})", "choose another range")
