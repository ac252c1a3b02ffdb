"""Whether a network interface can open a connection: to another, to the internet, to an AWS service or to the API.

No packet is ever sent. The addresses here are only compared with routes and rules.
"""

import json
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address
from typing import Self

from eksready_sandbox.aws import iam
from eksready_sandbox.aws.account import Account, remembered
from eksready_sandbox.aws.policies import ALLOWED, Request, judge, listed
from eksready_sandbox.aws.vpcs import Address, Vpcs, block, vpcs_of
from eksready_sandbox.json_types import Json

HTTPS = 443
ELSEWHERE = "elsewhere"
"""The outside address of traffic that leaves through something whose far side is not modelled."""
# One address stands for S3, within its prefix list, and one for everything else outside the VPC.
_S3, _OUTSIDE, _OUTSIDE_IPV6 = map(ip_address, ("52.216.0.10", "52.94.0.10", "2600:1f18::10"))
_LINUX_PORTS, _NAT_PORTS = range(32768, 61000), range(1024, 65536)
_OPAQUE_TARGETS = ("TransitGatewayId", "InstanceId", "NetworkInterfaceId", "CoreNetworkArn", "CarrierGatewayId")


@dataclass(frozen=True)
class Interface:
    """A network interface. In a subnet with an IPv6 block it has an address there too."""

    region: str
    subnet_id: str
    groups: tuple[str, ...]
    address: str | None = None
    """Without one, it has its subnet's first."""
    public_ip: str | None = None


@dataclass(frozen=True)
class ApiEndpoint:
    """Where a cluster's API server is, and who may call it."""

    region: str
    subnet_ids: tuple[str, ...]
    groups: tuple[str, ...]
    private: bool
    public: bool
    public_cidrs: tuple[str, ...] = ("0.0.0.0/0",)

    @classmethod
    def of(cls, region: str, config: Json) -> Self:
        """From a cluster's `resourcesVpcConfig`."""
        return cls(
            region,
            tuple(config["subnetIds"]),
            (config["clusterSecurityGroupId"], *config["securityGroupIds"]),
            config["endpointPrivateAccess"],
            config["endpointPublicAccess"],
            tuple(config["publicAccessCidrs"]),
        )

    @property
    def interfaces(self) -> list[Interface]:
        """The control plane's, one in each of the cluster's subnets."""
        return [Interface(self.region, each, self.groups) for each in self.subnet_ids]


@remembered
def reaches(
    account: Account, source: Interface, target: Interface, port: int, protocol: str = "tcp", *, ipv6: bool = False
) -> bool:
    """Whether one interface can connect to a port of another, and get the reply."""
    vpcs = vpcs_of(account, source.region)
    here, there = _address(vpcs, source, ipv6=ipv6), _address(vpcs, target, ipv6=ipv6)
    if here is None or there is None:
        return False
    if not (
        vpcs.groups_pass(source.groups, there, target.groups, protocol, port, egress=True)
        and vpcs.groups_pass(target.groups, here, source.groups, protocol, port, egress=False)
    ):
        return False
    if source.subnet_id == target.subnet_id:
        return True
    routes = vpcs.route(source.subnet_id, there), vpcs.route(target.subnet_id, here)
    if _vpc(vpcs, source) == _vpc(vpcs, target):
        is_routed = all(routes)
    else:
        is_routed = all(each.get("VpcPeeringConnectionId") or each.get("TransitGatewayId") for each in routes)
    return is_routed and _acls_pass(
        vpcs, [(source.subnet_id, there, True), (target.subnet_id, here, False)], port, protocol
    )


@remembered
def outside_address(account: Account, source: Interface, *, ipv6: bool = False) -> str | None:
    """The address from which the internet sees an interface's HTTPS connections, or None if they do not get there."""
    return _way_out(vpcs_of(account, source.region), source, _OUTSIDE_IPV6 if ipv6 else _OUTSIDE)


def reaches_internet(account: Account, source: Interface, *, ipv6: bool = False) -> bool:
    """Whether an interface can look up a public name and connect to it."""
    return resolves_names(account, source) and outside_address(account, source, ipv6=ipv6) is not None


@remembered
def reaches_service(account: Account, source: Interface, service: str, *, ipv6: bool = False) -> bool:
    """Whether an interface can call an AWS service of its region, named as its endpoint is: `ecr.api`, `s3`, `sts`.

    Once an endpoint has taken over the service's name, a way to the internet is of no use.
    """
    vpcs, endpoint = vpcs_of(account, source.region), endpoint_for(account, source, service)
    if endpoint and _is_interface(endpoint):
        groups = tuple(each["GroupId"] for each in endpoint["Groups"])
        targets = [Interface(source.region, each, groups) for each in endpoint["SubnetIds"]]
        return any(reaches(account, source, each, HTTPS, ipv6=ipv6) for each in targets)
    destination = _OUTSIDE_IPV6 if ipv6 else _S3 if service == "s3" else _OUTSIDE
    return resolves_names(account, source) and _way_out(vpcs, source, destination) is not None


@remembered
def endpoint_for(account: Account, source: Interface, service: str) -> Json | None:
    """The VPC endpoint through which an interface's calls to a service go, if any."""
    vpcs = vpcs_of(account, source.region)
    name, vpc = f"com.amazonaws.{source.region}.{service}", _vpc(vpcs, source)
    found = [each for each in vpcs.endpoints if (each["VpcId"], each["ServiceName"]) == (vpc, name)]
    named = [x for x in found if _is_interface(x) and x["PrivateDnsEnabled"] and has_private_names(account, source)]
    routed = [x for x in found if x["VpcEndpointId"] == vpcs.route(source.subnet_id, _S3).get("GatewayId")]
    return next(iter(named + routed), None)


@remembered
def endpoint_allows(
    account: Account, source: Interface, service: str, role: str | None, action: str, resource: str
) -> bool:
    """Whether a call passes its VPC endpoint's policy. Without a role, AWS signed it, as ECR does for a layer."""
    endpoint = endpoint_for(account, source, service)
    if endpoint is None:
        return True
    request = iam.request_of(account, role, action, resource, source.region) if role else Request(action, resource)
    return judge(listed(json.loads(endpoint["PolicyDocument"]).get("Statement")), request) == ALLOWED


@remembered
def reaches_api(account: Account, source: Interface, api: ApiEndpoint, *, ipv6: bool = False) -> bool:
    """Whether an interface can call the API server. Inside the VPC, a private endpoint hides the public one."""
    vpcs = vpcs_of(account, source.region)
    is_inside = any(_vpc(vpcs, each) == _vpc(vpcs, source) for each in api.interfaces)
    if api.private and (has_private_names(account, source) if is_inside else not api.public):
        return any(reaches(account, source, each, HTTPS, ipv6=ipv6) for each in api.interfaces)
    seen = outside_address(account, source, ipv6=ipv6) if api.public and resolves_names(account, source) else None
    return seen == ELSEWHERE or (seen is not None and any(ip_address(seen) in block(x) for x in api.public_cidrs))


def control_plane_reaches(
    account: Account, api: ApiEndpoint, target: Interface, port: int, *, ipv6: bool = False
) -> bool:
    """Whether the API server can call a port of a node, or of a pod on it."""
    return any(reaches(account, each, target, port, ipv6=ipv6) for each in api.interfaces)


@remembered
def resolves_names(account: Account, source: Interface) -> bool:
    """Whether a name server answers. Those of the user's own are taken to work."""
    vpcs = vpcs_of(account, source.region)
    vpc = _vpc(vpcs, source)
    return vpc is not None and (vpcs.has(vpc, "enableDnsSupport") or vpcs.has_own_name_servers(vpc))


@remembered
def has_private_names(account: Account, source: Interface) -> bool:
    """Whether the VPC has both DNS attributes, which private hosted zones and the names of nodes need."""
    vpcs = vpcs_of(account, source.region)
    vpc = _vpc(vpcs, source)
    return vpc is not None and vpcs.has(vpc, "enableDnsSupport") and vpcs.has(vpc, "enableDnsHostnames")


def _way_out(vpcs: Vpcs, source: Interface, destination: Address) -> str | None:
    here = _address(vpcs, source, ipv6=destination.version == 6)
    if here is None or not vpcs.groups_pass(source.groups, destination, (), "tcp", HTTPS, egress=True):
        return None
    subnet, public, ports = source.subnet_id, str(here) if here.version == 6 else source.public_ip, _LINUX_PORTS
    passed = set()
    while subnet not in passed:
        passed.add(subnet)
        route, crossings = vpcs.route(subnet, destination), [(subnet, destination, True)]
        nat = vpcs.nat_gateways.get(route.get("NatGatewayId", "")) if here.version == 4 else None
        if nat:
            crossings.append((nat["SubnetId"], here, False))
        if not _acls_pass(vpcs, crossings, HTTPS, "tcp", ports):
            return None
        if nat is None:
            return _seen_through(route, public)
        subnet, public, ports = nat["SubnetId"], nat["NatGatewayAddresses"][0].get("PublicIp"), _NAT_PORTS
        here = block(vpcs.subnets[subnet]["CidrBlock"])[4]
    return None


def _seen_through(route: Json, public: str | None) -> str | None:
    """A peering is no way out: a VPC does not lend its gateways to its peers."""
    gateway = route.get("GatewayId") or route.get("EgressOnlyInternetGatewayId") or ""
    if gateway.startswith(("igw-", "eigw-")):
        return public
    return ELSEWHERE if gateway.startswith(("vgw-", "vpce-")) or any(map(route.get, _OPAQUE_TARGETS)) else None


def _acls_pass(
    vpcs: Vpcs, crossings: list[tuple[str, Address, bool]], port: int, protocol: str, own_ports: range = _LINUX_PORTS
) -> bool:
    """Each crossing is a subnet, the peer outside it, and whether the request leaves it.

    ACLs keep no state, so the reply must pass too. A client that tries again gets another port, so one is enough.
    """
    return all(vpcs.acl_passes(subnet, peer, protocol, port, egress=out) for subnet, peer, out in crossings) and any(
        all(vpcs.acl_passes(subnet, peer, protocol, own, egress=not out) for subnet, peer, out in crossings)
        for own in vpcs.telling_ports([each[0] for each in crossings], own_ports)
    )


def _address(vpcs: Vpcs, interface: Interface, *, ipv6: bool) -> Address | None:
    subnet = vpcs.subnets.get(interface.subnet_id)
    if subnet is None:
        return None
    own = ip_address(interface.address) if interface.address else block(subnet["CidrBlock"])[4]
    if not ipv6:
        return own
    blocks = [block(each["Ipv6CidrBlock"]) for each in subnet.get("Ipv6CidrBlockAssociationSet", [])]
    return IPv6Address(int(blocks[0].network_address) + int(own)) if blocks else None


def _vpc(vpcs: Vpcs, interface: Interface) -> str | None:
    return vpcs.subnets.get(interface.subnet_id, {}).get("VpcId")


def _is_interface(endpoint: Json) -> bool:
    return str(endpoint.get("VpcEndpointType")).lower() == "interface"
