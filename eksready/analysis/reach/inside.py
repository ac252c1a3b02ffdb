"""Paths within a VPC, where the local route always leads and only the firewalls decide."""

from collections.abc import Iterator, Sequence

from eksready.analysis.answers import Answer, Barrier, all_of, doubted, one_of
from eksready.analysis.reach import acls, firewalls
from eksready.analysis.reach.matching import share
from eksready.analysis.reach.sites import Port, Site
from eksready.model.unknown import Unknown

_DIFFER = "the subnets differ in what they let through"


def across(sources: Sequence[Site], targets: Sequence[Site], port: Port, *, uses_all: bool = False) -> Answer:
    """Unknown unless it is the same from each of the one side's subnets to each of the other's.

    With ``uses_all``, both sides spread over their subnets, so an ACL between any two is a barrier, with a doubt.
    """
    if sources and targets and all(map(acls.is_open, (*sources, *targets))) and _in_one_vpc((*sources, *targets)):
        # Only the groups are left, and each side's look at no address but the other's.
        out = [firewalls.lets_out(sources[0], each, port) for each in targets]
        into = [firewalls.lets_in(targets[0], each, port) for each in sources]
        return all_of((one_of(out, _DIFFER), one_of(into, _DIFFER)))
    answers = [(one, other, between(one, other, port)) for one in sources for other in targets]
    answer = one_of((each for _, _, each in answers), _DIFFER)
    if uses_all and isinstance(answer, Unknown):
        closed = (x for one, other, x in answers if isinstance(x, Barrier) and _is_sure(one) and _is_sure(other))
        return doubted(next(closed, answer), "that holds between only some of their subnets")
    return answer


def _is_sure(site: Site) -> bool:
    return site.subnet.key in site.attachment.subnets.sure


def _in_one_vpc(ends: Sequence[Site]) -> bool:
    return all(each.subnet.vpc == ends[0].subnet.vpc for each in ends)


def between(source: Site, target: Site, port: Port) -> Answer:
    if share(source.subnet.vpc, target.subnet.vpc) is False:
        return Unknown(f"{source.subnet.name} and {target.subnet.name} are in different VPCs")
    return all_of(_hops(source, target, port))


def _hops(source: Site, target: Site, port: Port) -> Iterator[Answer]:
    yield firewalls.lets_out(source, target, port)
    yield firewalls.lets_in(target, source, port)
    if unseen := source.subnet.acl.unseen or target.subnet.acl.unseen:
        yield Unknown(unseen)  # They may be in one subnet, and then cross no ACL.
    elif source.subnet.key != target.subnet.key:
        yield acls.crossing(source, target, port, outbound=True)
        yield acls.crossing(target, source, port, outbound=False)
