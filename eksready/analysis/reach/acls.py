"""Whether a subnet's network ACL lets a connection and its replies through. The lowest rule that matches decides."""

from dataclasses import replace
from functools import partial
from ipaddress import ip_network
from itertools import pairwise

from eksready.analysis.answers import Answer, Barrier, all_of, doubted
from eksready.analysis.logic import every
from eksready.analysis.reach import changes
from eksready.analysis.reach.firewalls import carries
from eksready.analysis.reach.matching import equals
from eksready.analysis.reach.sites import Peer, Port, Site, covers, doubt_about, through
from eksready.model.fixes import together
from eksready.model.topology import Acl, AclRule, Sight
from eksready.model.unknown import Maybe, Unknown, known_or

LINUX_PORTS = range(32768, 61000)
"""Those that a node calls from, and so where its replies go."""
NAT_PORTS = range(1024, 65536)

_ANYWHERE = {4: ip_network("0.0.0.0/0"), 6: ip_network("::/0")}
_TOO_FEW = 0.1
"""With less than this share of the ports open for replies, nearly every connection times out."""


def is_open(site: Site) -> bool:
    """Whether its subnet's ACL lets everything pass, as a default one does."""
    network, acl = site.survey.network, site.subnet.acl
    if (key := (is_open, acl.keys, acl.unseen, site.version)) not in network.notes:
        network.notes[key] = through(network.acls, acl, "", partial(_allows_all, site.version)) is True
    return bool(network.notes[key])


def _allows_all(version: int, acl: Acl) -> Answer:
    denials = [known_or(each.number, 0) for each in acl.rules if each.allows is not True]
    ways = {
        each.outbound
        for each in acl.rules
        if each.sure and each.allows is True and each.protocol == "all" and each.range == _ANYWHERE[version]
        if not isinstance(each.number, Unknown) and all(each.number < number for number in denials)
    }
    return (acl.sight is not Sight.PART and ways >= {True, False}) or Unknown("it depends on the traffic")


def crossing(site: Site, peer: Peer, port: Port, *, outbound: bool, replies: range = LINUX_PORTS) -> Answer:
    """For a connection that the site makes, or if not ``outbound``, that it accepts."""
    if is_open(site):
        return True

    def ask(acl: Acl) -> Answer:
        if acl.sight is Sight.PART:
            return Unknown(f"{acl.name} is not fully described")
        request = _passes(site, acl, peer, port.protocol, range(port.number, port.number + 1), outbound)
        reply = _passes(site, acl, peer, port.protocol, replies, not outbound)
        if isinstance(request, Barrier) and isinstance(reply, Barrier):
            request = replace(request, fix=together((request.fix, reply.fix)))
        return doubted(all_of((request, reply)), doubt_about(acl.sight, acl.name) or site.subnet.doubt)

    return through(site.network.acls, site.subnet.acl, f"the network ACL of {site.subnet.name}", ask)


def _passes(site: Site, acl: Acl, peer: Peer, protocol: str, ports: range, outbound: bool) -> Answer:
    applying = ((each, _applies(each, peer, outbound)) for each in acl.rules)
    rules = sorted((each for each in applying if each[1] is not False), key=lambda each: known_or(each[0].number, 0))
    edges = {x for rule, _ in rules if isinstance(rule.ports, range) for x in (rule.ports.start, rule.ports.stop)}
    surely = possibly = 0
    denying = None
    for start, stop in pairwise(sorted({ports.start, ports.stop, *(x for x in edges if x in ports)})):
        outcomes, rule = _decide(rules, Port(start, protocol))
        surely += (stop - start) * (False not in outcomes)
        possibly += (stop - start) * (True in outcomes)
        denying = denying or (rule if True not in outcomes else None)
    if surely == len(ports):
        return True
    if possibly >= _TOO_FEW * len(ports):
        return Unknown(f"{acl.name} may let only some of the traffic with {peer.title} through")
    what = f"{protocol.upper()} ports {ports[0]} to {ports[-1]}" if ports[1:] else str(Port(ports[0], protocol))
    traffic = f"{'replies' if ports[1:] else 'traffic'} {'to' if outbound else 'from'} {peer.title} on {what}"
    how = f"rule {denying.number} of {acl.name} denies" if denying else f"no rule of {acl.name} allows"
    return Barrier(
        f"{how} {traffic}, in {site.subnet.name}",
        changes.open_acl(site.survey, acl, peer, protocol, ports, outbound, denying),
        "a few of those ports are open" if possibly else "",
    )


def _applies(rule: AclRule, peer: Peer, outbound: bool) -> Maybe[bool]:
    if rule.outbound is (not outbound):
        return False
    is_placed = (rule.sure and not isinstance(rule.number, Unknown)) or Unknown("its place is not known")
    return every((equals(rule.outbound, outbound), is_placed, covers(rule.range, peer)))


def _decide(rules: list[tuple[AclRule, Maybe[bool]]], port: Port) -> tuple[set[bool], AclRule | None]:
    """Whether it may be allowed and whether it may be denied, with the first rule that surely matches."""
    outcomes: set[bool] = set()
    for rule, applies in rules:
        matches = every((applies, carries(rule.protocol, rule.ports, port)))
        if matches is not False:
            outcomes |= {True, False} if isinstance(rule.allows, Unknown) else {rule.allows}
        if matches is True:
            return outcomes, rule
    return outcomes | {False}, None
