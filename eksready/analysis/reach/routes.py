"""The way out of a VPC: a default route to an internet gateway, with a public address or through a NAT gateway."""

from collections.abc import Callable
from dataclasses import replace

from eksready.analysis.answers import Answer, Barrier, all_of, doubted, one_of
from eksready.analysis.logic import some
from eksready.analysis.reach import acls, changes, firewalls
from eksready.analysis.reach.matching import share
from eksready.analysis.reach.sites import HTTPS, Outside, Peer, Site, covers, doubt_about, through
from eksready.model.topology import Attachment, Named, NatGateway, Route, RouteTable, Sight, Subnet, Target
from eksready.model.unknown import Maybe, Unknown, known_or

Admission = Callable[[NatGateway | None], Answer]
"""Whether the far end accepts the address of this NAT gateway, or with None, the caller's own public address."""

_STAYING_INSIDE = (Target.LOCAL, Target.GATEWAY_ENDPOINT)
_NOWHERE = Attachment(Named(), Named())


def way_out(site: Site, peer: Outside, admits: Admission = lambda _: True) -> Answer:
    """Over HTTPS."""
    return all_of((doubted(_routed(site, peer, admits, None), _awaited_nat(site)), leaving(site, peer)))


def _awaited_nat(site: Site) -> str:
    """Terraform makes the routes to a NAT gateway once that is ready, which takes minutes."""
    pending = (each for each in known_or(site.network.nat_gateways, {}).values() if each.state == "pending")
    return next((f"{each.name} is being created, and may be about to get its routes" for each in pending), "")


def leaving(site: Site, peer: Peer) -> Answer:
    """What stands between an interface and its subnet's route table."""
    return all_of((firewalls.lets_out(site, peer, HTTPS), acls.crossing(site, peer, HTTPS, outbound=True)))


def _routed(site: Site, peer: Outside, admits: Admission, nat: NatGateway | None) -> Answer:
    """From a site, which is that of ``nat`` if the packet has come through one."""

    def ask(table: RouteTable) -> Answer:
        if table.sight is Sight.PART:
            return Unknown(f"{table.name} is not fully described")
        if nat and (by_endpoint := _has_gateway_endpoint(site, table, peer)) is not False:
            return by_endpoint
        leading = [(x, covers(x.destination, peer)) for x in table.routes if x.target not in _STAYING_INSIDE]
        default = next((route for route, holds in leading if holds is True and route.sure), None)
        others = (route for route, holds in leading if holds is not False and route is not default)
        first = _along(site, table, default, peer, admits, nat) if default else _no_route(site, table, peer, nat)
        answer = one_of(
            (first, *(_along(site, table, each, peer, admits, nat) for each in others)),
            f"which route of {table.name} leads to {peer.title} is not known",
        )
        if default is None and any(each.target is Target.ELSEWHERE for each in table.routes):
            answer = doubted(answer, f"another route of {table.name} may lead to a proxy or to shared endpoints")
        return _after(doubted(answer, doubt_about(table.sight, table.name) or site.subnet.doubt), table.name)

    answer = through(site.network.tables, site.subnet.table, f"the route table of {site.subnet.name}", ask)
    return _after(answer, site.subnet.name)


def _has_gateway_endpoint(site: Site, table: RouteTable, peer: Outside) -> Maybe[bool]:
    near = (x for key in (*site.subnet.vpc.keys, "") for x in site.network.endpoints_by_vpc.get(key, ()))
    return some(share(each.tables, Named((table.key,))) for each in near if each.service == peer.service != "")


def _after(answer: Answer, hop: str) -> Answer:
    if not isinstance(answer, Barrier):
        return answer
    return replace(answer, path=f"{hop} > {answer.path}" if answer.path else hop)


def _no_route(site: Site, table: RouteTable, peer: Outside, nat: NatGateway | None) -> Barrier:
    if nat:
        return _not_public(site, table, nat)
    title = table.name if table.name.startswith("the ") else f"the route table {table.name}"
    cause = f"{title} has no default route{' for IPv6' * (peer.version == 6)}"
    return Barrier(cause, changes.route_out(site, table, replaces=False))


def _not_public(site: Site, table: RouteTable, nat: NatGateway) -> Barrier:
    cause = f"{nat.name} is in a subnet whose route table, {table.name}, does not lead to an internet gateway"
    return Barrier(cause, changes.publish_nat(site, table, nat))


def _along(
    site: Site, table: RouteTable, route: Route, peer: Outside, admits: Admission, nat: NatGateway | None
) -> Answer:
    match route.target:
        case Unknown() as unknown:
            return unknown
        case Target.BLACKHOLE:
            cause = (
                f"the default route of {table.name} leads to {', '.join(route.via.keys) or 'a target'}, which is gone"
            )
            return Barrier(
                cause, changes.publish_nat(site, table, nat) if nat else changes.route_out(site, table, True)
            )
        case Target.INTERNET_GATEWAY | Target.EGRESS_ONLY_GATEWAY:
            return all_of((_has_public_address(site, table, nat), admits(nat)))
        case Target.NAT_GATEWAY if nat is None:
            what = f"the NAT gateway of {route.owner or table.name}"
            return through(site.network.nat_gateways, route.via, what, lambda x: _by_nat(site, table, x, peer, admits))
        case Target.NAT_GATEWAY if nat and share(route.via, Named((nat.key,))) is True:
            return _not_public(site, table, nat)
    target = ", ".join(route.via.keys) or "a transit gateway, a peering or an appliance"
    return Unknown(f"{table.name} leads to {target}, and the rest of the path is elsewhere")


def _has_public_address(site: Site, table: RouteTable, nat: NatGateway | None) -> Answer:
    if nat:
        cause = f"{nat.name} is a private NAT gateway, whose traffic an internet gateway drops"
        return nat.is_public if nat.is_public is not False else Barrier(cause, changes.replace_nat(site))
    chosen = site.attachment.public_address
    has_one = site.version == 6 or (site.subnet.gives_public_address if chosen is None else chosen)
    if has_one is not False:
        return has_one
    cause = f"{table.name} leads to an internet gateway, and {site.title} get no public address in {site.subnet.name}"
    return Barrier(cause, changes.give_public_address(site))


def _by_nat(site: Site, table: RouteTable, nat: NatGateway, peer: Outside, admits: Admission) -> Answer:
    if nat.state == "pending":
        return Unknown(f"{nat.name} is not ready yet")
    if nat.state != "available":
        return Barrier(f"{nat.name}, the way out of {table.name}, is {nat.state}", changes.route_out(site, table, True))
    if nat.subnet == Named():
        return admits(nat) if known_or(nat.is_public, False) else Unknown(f"the routes of {nat.name} are not known")

    def ask(subnet: Subnet) -> Answer:
        beside = Site(nat.name, site.survey, subnet, _NOWHERE)
        hops = [_routed(beside, peer, admits, nat)]
        if subnet.key != site.subnet.key:
            hops.append(acls.crossing(beside, site, HTTPS, outbound=False))
        return all_of((*hops, acls.crossing(beside, peer, HTTPS, outbound=True, replies=acls.NAT_PORTS)))

    return _after(through(site.network.subnets, nat.subnet, f"the subnet of {nat.name}", ask), nat.name)
