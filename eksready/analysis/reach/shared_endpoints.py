"""Many VPCs may share the endpoints of one, so nodes that can call only private addresses may still reach AWS."""

from dataclasses import replace

from eksready.analysis.answers import Answer, Barrier, doubted
from eksready.analysis.reach import routes
from eksready.analysis.reach.sites import Outside, Site, holds, part
from eksready.model.topology import Attachment, Named, Range, Route, Target
from eksready.model.unknown import Unknown, known_or


def allowing_for(site: Site, peer: Outside, answer: Answer) -> Answer:
    """``answer`` is about the way to the service's public addresses."""
    if answer is True:
        return answer
    tables = (known_or(part(site.network.tables, key), None) for key in site.subnet.table.keys)
    found = [route for table in tables if table for route in table.routes]
    own, away = _destinations(found, Target.LOCAL), _destinations(found, Target.ELSEWHERE)
    if not away or not isinstance(routes.leaving(site, peer), Barrier):
        return answer
    beyond = (x for x in _named_ranges(site) if any(map(x.overlaps, away)) and not any(holds(y, x) for y in own))
    block = next((each for each in beyond if not isinstance(routes.leaving(site, _at(site, each)), Barrier)), None)
    if block is None:
        return answer
    reason = f"{site.title} may call {block}, where another VPC may have endpoints to share"
    return Unknown(reason) if any(each.prefixlen == 0 for each in away) else doubted(answer, reason)


def _destinations(found: list[Route], target: Target) -> list[Range]:
    ranges = (known_or(each.destination, None) for each in found if each.target is target)
    return [each for each in ranges if each and each.version == 4]


def _named_ranges(site: Site) -> list[Range]:
    groups = (known_or(part(site.network.groups, key), None) for key in site.attachment.groups.keys)
    acls = (known_or(part(site.network.acls, key), None) for key in site.subnet.acl.keys)
    named = [x for group in groups if group for rule in group.rules if rule.outbound is True for x in rule.ranges]
    named += [rule.range for acl in acls if acl for rule in acl.rules if rule.outbound is True]
    return [each for each in named if not isinstance(each, Unknown) and each.version == 4 and each.prefixlen]


def _at(site: Site, block: Range) -> Site:
    assert block.version == 4
    return Site(str(block), site.survey, replace(site.subnet, key=str(block), ipv4=block), Attachment(Named(), Named()))
