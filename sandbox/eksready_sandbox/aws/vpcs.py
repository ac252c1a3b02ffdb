"""A region's subnets, routes, groups and ACLs, and what each of them does with one packet."""

import functools
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from eksready_sandbox.aws.account import Account, remembered
from eksready_sandbox.json_types import Json, dig

Address = IPv4Address | IPv6Address
Block = IPv4Network | IPv6Network
_PROTOCOLS = {"tcp": ("tcp", "6"), "udp": ("udp", "17")}


@functools.cache
def block(text: str) -> Block:
    """A CIDR block."""
    return ip_network(text, strict=False)


class Vpcs:
    """One region's network, each kind of part being read when it is first needed.

    Get one from `vpcs_of`, which keeps it until something changes.
    """

    def __init__(self, account: Account, region: str) -> None:
        self._account, self._region = account, region

    def _all(self, method: str, key: str, **parameters: object) -> list[Json]:
        return self._account.items("ec2", method, key, self._region, **parameters)

    @functools.cached_property
    def subnets(self) -> dict[str, Json]:
        return {each["SubnetId"]: each for each in self._all("describe_subnets", "Subnets")}

    @functools.cached_property
    def groups(self) -> dict[str, Json]:
        return {each["GroupId"]: each for each in self._all("describe_security_groups", "SecurityGroups")}

    @functools.cached_property
    def nat_gateways(self) -> dict[str, Json]:
        return {each["NatGatewayId"]: each for each in self._all("describe_nat_gateways", "NatGateways")}

    @functools.cached_property
    def endpoints(self) -> list[Json]:
        return [x for x in self._all("describe_vpc_endpoints", "VpcEndpoints") if x["State"].lower() == "available"]

    @functools.cached_property
    def _tables(self) -> dict[str, Json]:
        """By subnet, and each main table by its VPC."""
        return {
            table["VpcId"] if link.get("Main") else link.get("SubnetId", ""): table
            for table in self._all("describe_route_tables", "RouteTables")
            for link in table["Associations"]
        }

    @functools.cached_property
    def _acl_entries(self) -> dict[str, list[Json]]:
        """By subnet, in the order in which they are tried."""
        return {
            link["SubnetId"]: sorted(acl["Entries"], key=lambda entry: entry["RuleNumber"])
            for acl in self._all("describe_network_acls", "NetworkAcls")
            for link in acl["Associations"]
        }

    def has(self, vpc_id: str, attribute: str) -> bool:
        """Whether a VPC has `enableDnsSupport` or `enableDnsHostnames`."""
        reply = self._account.read("ec2", "describe_vpc_attribute", self._region, VpcId=vpc_id, Attribute=attribute)
        return bool(dig(reply, f"E{attribute[1:]}", "Value"))

    def has_own_name_servers(self, vpc_id: str) -> bool:
        """Whether a VPC's DHCP options name a server other than Amazon's."""
        chosen = {each["DhcpOptionsId"] for each in self._all("describe_vpcs", "Vpcs") if each["VpcId"] == vpc_id}
        return any(
            value["Value"] != "AmazonProvidedDNS"
            for options in self._all("describe_dhcp_options", "DhcpOptions")
            if options["DhcpOptionsId"] in chosen
            for option in options["DhcpConfigurations"]
            if option["Key"] == "domain-name-servers"
            for value in option["Values"]
        )

    def route(self, subnet_id: str, destination: Address) -> Json:
        """The most specific route of a subnet's table. It is empty if there is none, or if it is a blackhole."""
        table = self._tables.get(subnet_id) or self._tables.get(self.subnets[subnet_id]["VpcId"], {})
        matching = [
            (each.prefixlen, route)
            for route in table.get("Routes", [])
            for each in self._blocks(
                [route.get("DestinationCidrBlock"), route.get("DestinationIpv6CidrBlock")],
                [route.get("DestinationPrefixListId")],
            )
            if destination in each
        ]
        best: Json = max(matching, key=lambda pair: pair[0], default=(0, {}))[1]
        return best if best.get("State") == "active" else {}

    def groups_pass(
        self, own: Iterable[str], peer: Address, peer_groups: Iterable[str], protocol: str, port: int, *, egress: bool
    ) -> bool:
        """Whether any of an interface's security groups lets a connection out to a peer, or in from it."""
        for group in own:
            for rule in self.groups.get(group, {}).get("IpPermissionsEgress" if egress else "IpPermissions", []):
                if not _is_for(rule["IpProtocol"], rule.get("FromPort"), rule.get("ToPort"), protocol, port):
                    continue
                cidrs = [x.get("CidrIp") or x.get("CidrIpv6") for x in [*rule["IpRanges"], *rule["Ipv6Ranges"]]]
                blocks = self._blocks(cidrs, [each["PrefixListId"] for each in rule["PrefixListIds"]])
                if any(x.get("GroupId") in peer_groups for x in rule["UserIdGroupPairs"]) or any(
                    peer in each for each in blocks
                ):
                    return True
        return False

    def acl_passes(self, subnet_id: str, peer: Address, protocol: str, port: int, *, egress: bool) -> bool:
        """Whether a subnet's ACL lets out a packet for a peer's port, or lets in one from the peer for this port."""
        for entry in self._acl_entries.get(subnet_id, []):
            low, high = dig(entry, "PortRange", "From"), dig(entry, "PortRange", "To")
            if (
                entry["Egress"] == egress
                and _is_for(entry["Protocol"], low, high, protocol, port)
                and peer in block(entry.get("CidrBlock") or entry["Ipv6CidrBlock"])
            ):
                return str(entry["RuleAction"]).lower() == "allow"
        return False

    def telling_ports(self, subnet_ids: Iterable[str], ports: range) -> set[int]:
        """One port from each stretch of a range that these subnets' ACLs treat alike."""
        edges = {
            edge
            for subnet_id in subnet_ids
            for entry in self._acl_entries.get(subnet_id, [])
            for edge in (dig(entry, "PortRange", "From", default=0), dig(entry, "PortRange", "To", default=0) + 1)
        }
        return {ports.start, *(edge for edge in edges if edge in ports)}

    def _blocks(self, cidrs: Iterable[str | None], prefix_lists: Iterable[str | None]) -> Iterator[Block]:
        yield from map(block, filter(None, cidrs))
        for each in filter(None, prefix_lists):
            yield from (
                block(x["Cidr"]) for x in self._all("get_managed_prefix_list_entries", "Entries", PrefixListId=each)
            )


@remembered
def vpcs_of(account: Account, region: str) -> Vpcs:
    """A region's network as it is now."""
    return Vpcs(account, region)


def _is_for(rule_protocol: str, low: int | None, high: int | None, protocol: str, port: int) -> bool:
    if rule_protocol in ("-1", "all"):
        return True
    return rule_protocol.lower() in _PROTOCOLS[protocol] and (low or 0) <= port <= (65535 if high is None else high)
