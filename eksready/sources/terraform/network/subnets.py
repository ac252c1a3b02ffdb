"""Subnets, each with its VPC, its route table and its ACL."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network

from eksready.model.changes import PlannedAction
from eksready.model.topology import Named, Range, Subnet
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.terraform.network import fields
from eksready.sources.terraform.network.kinds import (
    ACL,
    NOT_ASSOCIATED_HERE,
    SOME_VPC,
    SUBNET,
    TABLE,
    VPC,
    Kind,
    is_made,
)
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.network.spread import Choices, Spread
from eksready.sources.terraform.network.unread import Unread
from eksready.sources.terraform.on_demand import ByKey
from eksready.sources.terraform.resources import Resource

_ASSOCIATIONS = {
    TABLE: ("aws_route_table_association", "route_table_id"),
    ACL: ("aws_network_acl_association", "network_acl_id"),
}
_DEFAULT_VPC_RANGE = IPv4Network("172.31.0.0/16")
_MOST_COMPARED = 64


class Subnets:
    def __init__(self, links: Links, unread: Unread) -> None:
        self._links, self._unread = links, Spread(unread.touching(SUBNET))
        self._ties = {kind: Choices(self._associations(kind), links.join) for kind in _ASSOCIATIONS}
        found = links.resources.staying("aws_main_route_table_association")
        ties = ((links.one(x, "vpc_id", VPC), links.one(x, "route_table_id", TABLE)) for x in found)
        self.main, self._mains = Choices(ties, links.join), dict[int, tuple[tuple[str, ...], Named]]()

    def all(self) -> Mapping[str, Subnet]:
        tied = (key for each in self._ties.values() for key in each.owners())
        keys = dict.fromkeys((*self._links.parts(SUBNET), *tied, *sorted(key for _, key in self._cut)))
        return ByKey(keys, self._subnet)

    def _subnet(self, key: str) -> Subnet:
        subnet = self._links.parts(SUBNET).get(key)
        is_new, why = bool(subnet and is_made(subnet)), Unknown(f"{key} is not in this plan")
        vpc = self._vpc(subnet) if subnet else Named(unseen=why.reason)
        table, acl = (self._associated(key, subnet, vpc, kind) for kind in _ASSOCIATIONS)
        doubt = "" if is_new else f"{subnet.address if subnet else key} exists, and other code may associate it"
        if subnet is None:
            return Subnet(key, key, vpc, table, acl, why, why, why, doubt)
        ipv4, ipv6 = self._range(subnet, "cidr_block", "ipv4"), self._range(subnet, "ipv6_cidr_block", "ipv6")
        return Subnet(
            key,
            subnet.address,
            vpc,
            table,
            acl,
            None if isinstance(ipv4, IPv6Network) else ipv4,
            None if isinstance(ipv6, IPv4Network) else ipv6,
            fields.flag(subnet, "map_public_ip_on_launch", default=subnet.type == "aws_default_subnet"),
            doubt,
        )

    def _range(self, subnet: Resource, name: str, family: str) -> Maybe[Range] | None:
        if not self._links.is_left_out(subnet, name) and (found := fields.ranges(subnet, name)):
            return found[0]
        is_given = subnet[f"{family}_ipam_pool_id"].is_set or (family == "ipv4" and subnet.type == "aws_default_subnet")
        return Unknown(f"AWS chooses the range of {subnet.address}") if is_given else None

    def _vpc(self, subnet: Resource) -> Named:
        named = self._links.one(subnet, "vpc_id", VPC)
        if not named.keys and not named.unseen:
            return Named(unseen=f"{subnet.address} is in the default VPC")
        own = fields.ranges(subnet, "cidr_block") if 1 < len(named.maybe) <= _MOST_COMPARED else []
        if not own or not isinstance(own[0], IPv4Network) or any(_may_hold(x, own[0]) for x in self._more_ranges):
            return named
        fitting = tuple(key for key in named.maybe if any(_may_hold(x, own[0]) for x in self._ranges_of(key)))
        return (
            Named(fitting) if len(fitting) == 1 and not named.unseen else replace(named, maybe=fitting or named.maybe)
        )

    def _ranges_of(self, key: str) -> list[Maybe[Range]]:
        vpc = self._links.parts(VPC).get(key)
        if vpc and vpc.type == "aws_default_vpc":
            return [_DEFAULT_VPC_RANGE]
        return (fields.ranges(vpc, "cidr_block") if vpc and is_made(vpc) else []) or [Unknown("it may have others")]

    @cached_property
    def _more_ranges(self) -> list[Maybe[Range]]:
        found = self._links.resources.staying("aws_vpc_ipv4_cidr_block_association")
        ranges = dict.fromkeys(x for each in found for x in fields.ranges(each, "cidr_block") or [Unknown("from IPAM")])
        return list(ranges) if len(ranges) <= _MOST_COMPARED else [Unknown("there are many")]

    def _associations(self, kind: Kind) -> Iterator[tuple[Named, Named]]:
        links, (type_, name) = self._links, _ASSOCIATIONS[kind]
        for each in links.resources.staying(type_):
            yield links.one(each, "subnet_id", SUBNET), links.one(each, name, kind)
        for each in links.resources.staying(*ACL.types) if kind is ACL else ():
            named = links.many(each, "subnet_ids", SUBNET)
            kept = tuple(key for key in named.sure if each.is_new or (ACL, key) not in self._cut_by_association)
            yield replace(named, sure=kept), links.itself(each, ACL)

    @cached_property
    def _cut_by_association(self) -> set[tuple[Kind, str]]:
        found = ((kind, x) for kind, (type_, _) in _ASSOCIATIONS.items() for x in self._links.resources.all(type_))
        return {
            (kind, x.former("subnet_id"))
            for kind, x in found
            if x.action is not PlannedAction.KEEP and x.former("subnet_id")
        }

    @cached_property
    def _cut(self) -> set[tuple[Kind, str]]:
        """The subnets that lose the table or the ACL that they have."""
        acls = (each for each in self._links.resources.all(ACL.types[0]) if each.action is not PlannedAction.KEEP)
        return self._cut_by_association | {(ACL, key) for x in acls for key in x.before["subnet_ids"].known_strings()}

    def _associated(self, key: str, subnet: Resource | None, vpc: Named, kind: Kind) -> Named:
        is_new, vpc = bool(subnet and is_made(subnet)), vpc if subnet else Named((SOME_VPC,))
        fallback = self.main_table(vpc) if kind is TABLE else self._links.defaults(vpc, ACL)
        if unread := self._unread.maybe(key, is_new):
            fallback = replace(fallback, unseen=unread[0].items[0].reason)
        elif not is_new and (kind, key) not in self._cut and not (kind is ACL and key in self._in_default_acls):
            fallback = Named(unseen=NOT_ASSOCIATED_HERE)
        elif not self._links.is_whole:
            fallback = replace(fallback, unseen="part of the configuration has not been planned")
        return self._ties[kind].one(key, is_new, fallback)

    @cached_property
    def _in_default_acls(self) -> set[str]:
        found = self._links.resources.staying(ACL.adopter[0])
        return {key for each in found for key in each.before["subnet_ids"].known_strings()}

    def main_table(self, vpc: Named) -> Named:
        if id(keys := vpc.sure or vpc.maybe) not in self._mains:
            made = {key for key in keys if (each := self._links.parts(VPC).get(key)) and is_made(each)}
            mains = [self.main.one(x, x in made, Named((self._links.default_key(x, TABLE),))) for x in keys]
            self._mains[id(keys)] = keys, self.main.any_of(mains)
        found = self._mains[id(keys)][1]
        return Named((), found.keys, vpc.unseen) if vpc.unseen else found


def _may_hold(whole: Maybe[Range], part: IPv4Network) -> bool:
    return not isinstance(whole, IPv4Network) or part.subnet_of(whole)
