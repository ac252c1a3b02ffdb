"""Whether an interface's security groups let a connection out, or in. They let its replies pass by themselves."""

from typing import cast

from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.logic import every, some
from eksready.analysis.reach import changes
from eksready.analysis.reach.matching import equals, share
from eksready.analysis.reach.sites import Outside, Peer, Port, Site, covers, doubt_about, part
from eksready.model.topology import GroupRule, Network, SecurityGroup, Sight
from eksready.model.unknown import Maybe, Unknown

_GATEWAY_SERVICES = ("s3", "dynamodb")


def lets_out(site: Site, peer: Peer, port: Port) -> Answer:
    return _passes(site, peer, port, outbound=True)


def lets_in(site: Site, peer: Peer, port: Port) -> Answer:
    return _passes(site, peer, port, outbound=False)


def _passes(site: Site, peer: Peer, port: Port, outbound: bool) -> Answer:
    named, network = site.attachment.groups, site.network
    open_question = None
    if named.unseen or not named.keys:
        open_question = Unknown(named.unseen or f"the security groups of {site.title} were not traced")
    closed: list[SecurityGroup] = []
    for key in named.keys:
        group = part(network.groups, key)
        if isinstance(group, Unknown):
            open_question = group
            continue
        admits = some(every((applies, _names(x, peer))) for x, applies in _about(network, group, port, outbound))
        if admits is True and (key in named.sure or len(named.keys) == 1):
            return True
        if admits is False and group.sight is not Sight.PART:
            closed.append(group)
        else:
            why = "may or may not be attached" if admits is True else "is not fully described"
            open_question = admits if isinstance(admits, Unknown) else Unknown(f"{group.name} {why}")
    if open_question is not None:
        return open_question
    names = " or ".join(each.name for each in closed)
    what = f"outbound rule of {names} lets {site.title} reach" if outbound else f"inbound rule of {names} admits"
    return Barrier(
        f"no {what} {peer.title} on {port}",
        changes.open_group(site.survey, closed[0], peer, port, outbound),
        next(filter(None, (doubt_about(each.sight, each.name) for each in closed)), ""),
    )


def _about(network: Network, group: SecurityGroup, port: Port, outbound: bool) -> list[tuple[GroupRule, Maybe[bool]]]:
    """Its rules for a port and a direction, each with whether it surely is one."""
    notes, key = network.notes, (_about, group.key, port, outbound)
    if key not in notes:
        found = ((each, _applies(each, port, outbound)) for each in group.rules)
        notes[key] = [each for each in found if each[1] is not False]
    return cast("list[tuple[GroupRule, Maybe[bool]]]", notes[key])


def _applies(rule: GroupRule, port: Port, outbound: bool) -> Maybe[bool]:
    has_port = carries(rule.protocol, rule.ports, port)
    if has_port is False:
        return False
    is_here = rule.sure or Unknown(f"the plan does not show the security group of {rule.owner or 'a rule'}")
    return every((equals(rule.outbound, outbound), has_port, is_here))


def carries(protocol: Maybe[str], ports: Maybe[range], port: Port) -> Maybe[bool]:
    """A rule for all protocols has all ports, whatever it says of them."""
    if protocol == "all":
        return True
    if isinstance(protocol, Unknown):
        return protocol
    return protocol == port.protocol and (ports if isinstance(ports, Unknown) else port.number in ports)


def _names(rule: GroupRule, peer: Peer) -> Maybe[bool]:
    service = peer.service if isinstance(peer, Outside) else ""
    listed = (
        each == service if each in _GATEWAY_SERVICES else Unknown(f"the prefix list {each} is not read")
        for each in rule.prefix_lists
    )
    by_group = isinstance(peer, Site) and share(rule.groups, peer.attachment.groups)
    return some((by_group, *(covers(each, peer) for each in rule.ranges), *listed))
