"""Paths within a VPC, where the local route always leads and only the firewalls decide."""

from collections.abc import Iterator

from eksready.analysis.answers import Answer, all_of
from eksready.analysis.reach import acls, firewalls
from eksready.analysis.reach.logic import share
from eksready.analysis.reach.sites import Port, Site
from eksready.model.unknown import Unknown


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
