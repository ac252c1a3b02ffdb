"""Security groups and network ACLs."""

from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network

from eksready.model.topology import ALL_PORTS, Acl, AclRule, GroupRule, Named, Range, SecurityGroup
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.terraform.network import fields
from eksready.sources.terraform.network.endpoints import service_of
from eksready.sources.terraform.network.entries import Entries, Gathered
from eksready.sources.terraform.network.holders import Holder, Nested, is_pending, resource_of
from eksready.sources.terraform.network.kinds import ACL, CLUSTERS, GROUP, PREFIX_LIST, VPC, cluster_group_of
from eksready.sources.terraform.resources import Resource

_EVERYWHERE: tuple[Range, ...] = (IPv4Network("0.0.0.0/0"), IPv6Network("::/0"))
_DIRECTIONS = {"ingress": False, "egress": True}
_OLD_RULE = "aws_security_group_rule"
_RULES = {"aws_vpc_security_group_ingress_rule": False, "aws_vpc_security_group_egress_rule": True}


class GroupRules(Entries[GroupRule]):
    """Each rule has one peer, since the state groups them otherwise than the resources that made them."""

    kind, blocks, standalone, owner_argument = GROUP, tuple(_DIRECTIONS), (_OLD_RULE, *_RULES), "security_group_id"

    def groups(self) -> dict[str, SecurityGroup]:
        return {each.key: self._group(each) for each in self.gathered()}

    def _group(self, found: Gathered[GroupRule]) -> SecurityGroup:
        if manager := self.managers.get(found.key):
            declared = (self.links.tracer.declares(manager, name) for name in _DIRECTIONS if manager[name].raw)
            needs = self.links.join.keys(
                x for each in found.entries if not each.owner for x in (each.groups.sure, each.groups.maybe)
            )
            return SecurityGroup(*found, inline=any(each is not False for each in declared), needs=needs)
        if cluster := self._clusters.get(found.key):
            named = found._replace(name=f"the cluster security group of {cluster.address}")
            reference = f"{cluster.address}.vpc_config[0].cluster_security_group_id"
            return SecurityGroup(*named, reference=reference, needs=self.links.finder.of_cluster(cluster, GROUP).keys)
        vpc = self._vpcs.get(found.key)
        return SecurityGroup(*found, reference=f"{vpc.address}.default_security_group_id" if vpc else "")

    @cached_property
    def _clusters(self) -> dict[str, Resource]:
        return {cluster_group_of(each): each for each in self.links.resources.staying(CLUSTERS[0])}

    @cached_property
    def _vpcs(self) -> dict[str, Resource]:
        return {self.links.default_key(key, GROUP): each for key, each in self.links.parts(VPC).items()}

    def made_by_aws(self) -> dict[str, str]:
        return super().made_by_aws() | {key: key for key, each in self._clusters.items() if each.is_new}

    def defaults(self, key: str) -> Iterator[GroupRule]:
        yield GroupRule(False, "all", groups=Named((key,)))
        yield from (GroupRule(True, "all", ranges=(each,)) for each in _EVERYWHERE)

    def unknown(self, why: Unknown, block: str = "") -> GroupRule:
        return GroupRule(_DIRECTIONS.get(block, why), why, why, (why,), Named(unseen=why.reason))

    def read(self, holder: Holder, owner: Named) -> Iterator[GroupRule]:
        links, kind = self.links, resource_of(holder).type
        outbound: Maybe[bool]
        if kind in _RULES:
            outbound, protocol = _RULES[kind], fields.protocol(holder, "ip_protocol")
            ranges, lists = fields.ranges(holder, "cidr_ipv4", "cidr_ipv6"), "prefix_list_id"
            peers = [links.one(holder, "referenced_security_group_id", GROUP)]
        else:
            direction = holder.name if isinstance(holder, Nested) else fields.text(holder, "type")
            outbound = direction if isinstance(direction, Unknown) else direction == "egress"
            protocol, lists = fields.protocol(holder, "protocol"), "prefix_list_ids"
            ranges, peers = fields.ranges(holder, "cidr_blocks", "ipv6_cidr_blocks"), list(self._peers(holder, owner))
        ports = fields.ports(holder, protocol)
        yield from (GroupRule(outbound, protocol, ports, ranges=(each,)) for each in ranges)
        for named in peers:
            yield from (GroupRule(outbound, protocol, ports, groups=Named((_group_id(x),))) for x in named.sure)
            if named.maybe or named.unseen:
                yield GroupRule(outbound, protocol, ports, groups=Named((), named.maybe, named.unseen))
        yield from (GroupRule(outbound, protocol, ports, prefix_lists=(x,)) for x in self._prefix_lists(holder, lists))

    def _peers(self, holder: Holder, owner: Named) -> Iterator[Named]:
        itself = holder["self"].flag()
        if itself is not False:
            yield owner if itself is True else Named((), owner.keys, owner.unseen)
        if isinstance(holder, Nested):
            yield self.links.many(holder, "security_groups", GROUP)
        # The provider computes the source where it is left out, and refuses it beside these.
        elif itself is not True and not holder["cidr_blocks"].raw and not holder["ipv6_cidr_blocks"].raw:
            yield self.links.one(holder, "source_security_group_id", GROUP)

    def _prefix_lists(self, holder: Holder, name: str) -> list[str]:
        if not holder[name].is_set:
            return []
        named = self.links.many(holder, name, PREFIX_LIST)
        if is_pending(holder[name]) and (named.maybe or not named.sure):
            return [f"a prefix list of {resource_of(holder).address}"]
        return [*(self._services.get(each, each) for each in named.sure), *[named.unseen] * bool(named.unseen)]

    @cached_property
    def _services(self) -> dict[str, str]:
        """By the key of AWS's prefix list for each, or of the endpoint that gives it."""
        resources, found = self.links.resources, {}
        for each in resources.staying("aws_vpc_endpoint"):
            found[each.identifier("prefix_list_id") or each.address] = known_or(service_of(self.links, each), "")
        for each in resources.staying("data.aws_prefix_list", "data.aws_ec2_managed_prefix_list"):
            if (name := each.identifier("name")).startswith("com.amazonaws."):
                found[each.identifier("id")] = name.split(".", 3)[-1]
        return {key: service for key, service in found.items() if service}


def _group_id(key: str) -> str:
    """One of another account follows that account's number."""
    account, _, rest = key.partition("/")
    return rest if account.isdecimal() else key


class AclRules(Entries[AclRule]):
    kind, blocks, standalone, owner_argument = ACL, tuple(_DIRECTIONS), ("aws_network_acl_rule",), "network_acl_id"

    def acls(self) -> dict[str, Acl]:
        return {each.key: Acl(*each) for each in self.gathered()}

    def defaults(self, key: str) -> Iterator[AclRule]:
        for outbound in _DIRECTIONS.values():
            yield from (AclRule(n, outbound, True, "all", ALL_PORTS, x) for n, x in enumerate(_EVERYWHERE, 100))

    def unknown(self, why: Unknown, block: str = "") -> AclRule:
        return AclRule(why, _DIRECTIONS.get(block, why), why, why, why, why)

    def read(self, holder: Holder, owner: Named) -> Iterator[AclRule]:
        is_block = isinstance(holder, Nested)
        outbound = _DIRECTIONS[holder.name] if isinstance(holder, Nested) else fields.flag(holder, "egress")
        number = fields.number(holder, "rule_no" if is_block else "rule_number")
        action = fields.text(holder, "action" if is_block else "rule_action")
        allows = action if isinstance(action, Unknown) else action.lower() == "allow"
        protocol = fields.protocol(holder, "protocol")
        for each in fields.ranges(holder, "cidr_block", "ipv6_cidr_block"):
            yield AclRule(number, outbound, allows, protocol, fields.ports(holder, protocol), each)
