"""Route tables and NAT gateways."""

from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Network

from eksready.model.changes import PlannedAction
from eksready.model.topology import Named, NatGateway, Route, RouteTable, Target
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.terraform.network import fields, kinds
from eksready.sources.terraform.network.entries import Entries
from eksready.sources.terraform.network.holders import Holder, Nested, resource_of
from eksready.sources.terraform.network.kinds import ADDRESS, EGRESS_GATEWAY, GATEWAY, NAT, SUBNET, TABLE
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.resources import Resource

_FOLLOWED = {
    "nat_gateway_id": (NAT, Target.NAT_GATEWAY),
    "egress_only_gateway_id": (EGRESS_GATEWAY, Target.EGRESS_ONLY_GATEWAY),
}
_LEADING_ELSEWHERE = (
    "transit_gateway_id",
    "vpc_peering_connection_id",
    "vpc_endpoint_id",
    "core_network_arn",
    "local_gateway_id",
    "carrier_gateway_id",
    "network_interface_id",
)
# EC2 takes a NAT gateway's ID as a gateway_id too.
_BY_PREFIX = {"igw": Target.INTERNET_GATEWAY, "local": Target.LOCAL, "nat": Target.NAT_GATEWAY}
_BY_TYPE = {"aws_internet_gateway": Target.INTERNET_GATEWAY, "aws_vpn_gateway": Target.ELSEWHERE}
_OWN_POOLS = ("address", "public_ipv4_pool", "ipam_pool_id", "customer_owned_ipv4_pool")


class Routes(Entries[Route]):
    kind, blocks, standalone, owner_argument = TABLE, ("route",), ("aws_route",), "route_table_id"

    def tables(self) -> dict[str, RouteTable]:
        return {each.key: RouteTable(*each) for each in self.gathered()}

    def unknown(self, why: Unknown, block: str = "") -> Route:
        return Route(why, why)

    def read(self, holder: Holder, owner: Named) -> Iterator[Route]:
        prefix = "" if isinstance(holder, Nested) else "destination_"
        listed = known_or(holder["destination_prefix_list_id"].text(), "") or "a prefix list"
        found = fields.ranges(holder, f"{prefix}cidr_block", f"{prefix}ipv6_cidr_block")
        target, via = self._target(holder)
        if via.sure and via.sure[0] in self.deleted:
            target = Target.BLACKHOLE
        yield from (Route(each, target, via) for each in found or [Unknown(f"the ranges of {listed} are not known")])

    def _target(self, holder: Holder) -> tuple[Maybe[Target], Named]:
        """A dynamic block may leave several arguments unknown, of which only one will be set."""
        names = [name for name in ("gateway_id", *_FOLLOWED, *_LEADING_ELSEWHERE) if holder[name].is_set]
        if isinstance(holder, Resource) and names[1:] and holder["network_interface_id"].is_unknown:
            names.pop()  # The provider computes it.
        known = [name for name in names if not holder[name].is_unknown]
        if len(names := known[:1] or names) != 1:
            return Unknown(f"the target of a route of {resource_of(holder).address} is not known"), Named()
        if names[0] in _FOLLOWED:
            kind, target = _FOLLOWED[names[0]]
            return target, self.links.one(holder, names[0], kind)
        if names[0] != "gateway_id":
            return Target.ELSEWHERE, Named(tuple(filter(None, [known_or(holder[names[0]].text(), "")])))
        return self._gateway(holder)

    def _gateway(self, holder: Holder) -> tuple[Maybe[Target], Named]:
        links, via = self.links, self.links.one(holder, "gateway_id", GATEWAY)
        targets = {self._kind_of(each) for each in (*via.sure, *via.maybe[:64])}
        if not links.finder.of(holder, "gateway_id", GATEWAY).keys:
            nats = links.finder.of(holder, "gateway_id", NAT)
            if nats.keys and not nats.hidden:
                return Target.NAT_GATEWAY, links.one(holder, "gateway_id", NAT)
            if nats.hidden and not self._routed_to.issuperset(links.within_reach(resource_of(holder), NAT)):
                targets.clear()
        if via.unseen or len(targets) != 1:
            return Unknown(f"the gateway of a route of {resource_of(holder).address} was not traced"), via
        return targets.pop(), via

    @cached_property
    def _routed_to(self) -> set[str]:
        """The NAT gateways that a route may name as such."""
        links = self.links
        tables = links.resources.staying(*TABLE.types, TABLE.adopter[0])
        inline = (x for each in tables for x in known_or(links.blocks(each, "route"), []))
        routes: tuple[Holder, ...] = (*links.resources.staying(*self.standalone), *inline)
        named = (links.one(each, "nat_gateway_id", NAT) for each in routes if each["nat_gateway_id"].is_set)
        return {key for each in named for key in each.keys}

    def _kind_of(self, key: str) -> Target:
        if (gateway := self.links.parts(GATEWAY).get(key)) and gateway.type in _BY_TYPE:
            return _BY_TYPE[gateway.type]
        return _BY_PREFIX.get(key.partition("-")[0], Target.ELSEWHERE)

    @cached_property
    def deleted(self) -> frozenset[str]:
        """The IDs of the parts that the plan deletes or replaces."""
        types = {name for kind in kinds.ALL for name in kind.types if not name.startswith("aws_default_")}
        found = (each for name in types for each in self.links.resources.all(name))
        going = (PlannedAction.DELETE, PlannedAction.REPLACE)
        return frozenset(each.former("id") for each in found if each.action in going) - {""}

    def others(self) -> Iterator[tuple[Named, Route]]:
        links = self.links
        owners = [
            (each, links.one(each, "route_table_id", TABLE))
            for each in links.resources.staying("aws_vpn_gateway_route_propagation")
        ]
        tables = links.resources.staying(*TABLE.types, TABLE.adopter[0])
        owners += ((x, links.itself(x, TABLE)) for x in tables if not links.is_left_out(x, "propagating_vgws"))
        for each, owner in owners:
            why, is_new = Unknown("a VPN gateway propagates its routes"), each.action is not PlannedAction.KEEP
            yield owner, Route(why, Target.ELSEWHERE, owner=each.address, sure=False, is_new=is_new)


def nat_gateways(links: Links) -> dict[str, NatGateway]:
    return {key: _nat_gateway(links, key, each) for key, each in links.parts(NAT).items()}


def _nat_gateway(links: Links, key: str, nat: Resource) -> NatGateway:
    connectivity = fields.text(nat, "connectivity_type")
    is_public = connectivity if isinstance(connectivity, Unknown) else connectivity != "private"
    is_regional = nat["availability_mode"].raw == "regional"
    subnet = Named() if is_regional else links.one(nat, "subnet_id", SUBNET)
    if is_public is False:
        return NatGateway(key, nat.address, subnet, False)
    unknown = Unknown(f"the public address of {nat.address} is known only after apply")
    if is_regional:
        is_automatic = nat.is_new and not nat["availability_zone_address"].is_set
        return NatGateway(key, nat.address, subnet, is_public, unknown, has_new_address=is_automatic)
    named = [links.one(nat, "allocation_id", ADDRESS), links.many(nat, "secondary_allocation_ids", ADDRESS)]
    held = [links.parts(ADDRESS).get(each) for x in named for each in (*x.sure, *x.maybe[:64])]
    is_traced = bool(held) and not any(each.unseen for each in named)
    is_new = is_traced and all(
        each and kinds.is_made(each) and all(links.is_left_out(each, x) for x in _OWN_POOLS) for each in held
    )
    holders: list[Resource | None] = (
        held if is_traced and None not in held and not any(x.maybe for x in named) else [None]
    )
    if len(held) < 2 and nat.identifier("public_ip"):
        holders = [nat]
    found = [x for each in holders for x in (each and fields.ranges(each, "public_ip")) or [unknown]]
    addresses = tuple(each for each in found if isinstance(each, IPv4Network))
    return NatGateway(
        key, nat.address, subnet, is_public, addresses if len(addresses) == len(found) else unknown, is_new
    )
