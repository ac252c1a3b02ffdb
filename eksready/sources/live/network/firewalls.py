"""Security groups and network ACLs, from EC2's replies."""

from collections.abc import Mapping
from ipaddress import ip_network

from eksready.model.topology import ALL_PORTS, Acl, AclRule, GroupRule, Named, SecurityGroup
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live.network.routing import BySubnet
from eksready.sources.live.replies import Reply

_PROTOCOLS = {"-1": "all", "6": "tcp", "17": "udp"}
# EC2 shows an ACL's final denials as rules from this number on.
_FINAL_RULE = 32767


def group_from(services: Mapping[str, str], group: Reply) -> SecurityGroup:
    """``services`` names AWS's own prefix lists."""
    rules = (
        _group_rule(services, rule, outbound=key.endswith("Egress"))
        for key in ("IpPermissions", "IpPermissionsEgress")
        for rule in group.get(key, ())
    )
    return SecurityGroup(group["GroupId"], group["GroupId"], tuple(rules))


def _group_rule(services: Mapping[str, str], rule: Reply, *, outbound: bool) -> GroupRule:
    protocol = _protocol(rule["IpProtocol"])
    blocks = (
        *(each["CidrIp"] for each in rule.get("IpRanges", ())),
        *(each["CidrIpv6"] for each in rule.get("Ipv6Ranges", ())),
    )
    lists = (each["PrefixListId"] for each in rule.get("PrefixListIds", ()))
    return GroupRule(
        outbound,
        protocol,
        _ports(protocol, rule.get("FromPort"), rule.get("ToPort")),
        ranges=tuple(ip_network(each, strict=False) for each in blocks),
        groups=Named(tuple(each["GroupId"] for each in rule.get("UserIdGroupPairs", ()) if each.get("GroupId"))),
        prefix_lists=tuple(services.get(each, each) for each in lists),
    )


def acls_by_subnet(acls: Maybe[list[Reply]], vpc: str) -> BySubnet:
    if isinstance(acls, Unknown):
        return lambda _: Named(unseen=acls.reason)
    own = [each for each in acls if each.get("VpcId") == vpc]
    linked = {x.get("SubnetId"): Named((each["NetworkAclId"],)) for each in own for x in each.get("Associations", ())}
    unseen = Named(unseen="its network ACL is not visible, as in a shared VPC")
    default = next((Named((each["NetworkAclId"],)) for each in own if each.get("IsDefault")), unseen)
    return lambda subnet: linked.get(subnet, default)


def acl_from(acl: Reply) -> Acl:
    rules = (_acl_rule(each) for each in acl.get("Entries", ()) if each["RuleNumber"] < _FINAL_RULE)
    return Acl(acl["NetworkAclId"], acl["NetworkAclId"], tuple(rules))


def _acl_rule(entry: Reply) -> AclRule:
    protocol, ports = _protocol(entry["Protocol"]), entry.get("PortRange", {})
    block = entry.get("CidrBlock") or entry.get("Ipv6CidrBlock")
    return AclRule(
        entry["RuleNumber"],
        entry["Egress"],
        entry["RuleAction"].lower() == "allow",
        protocol,
        _ports(protocol, ports.get("From"), ports.get("To")),
        ip_network(block, strict=False) if block else Unknown("EC2 shows no range for the rule"),
    )


def _protocol(given: str) -> str:
    return _PROTOCOLS.get(given, given.lower())


def _ports(protocol: str, first: int | None, last: int | None) -> range:
    """For other protocols the two numbers mean something else, or nothing."""
    if protocol not in ("tcp", "udp") or first is None or last is None or first < 0:
        return ALL_PORTS
    return range(first, last + 1)
