"""Reads the network of a plan or a stack. What the source does not settle is recorded as a doubt, never left out."""

from functools import cache, cached_property

from eksready.model.topology import Network
from eksready.sources.terraform.network.attachments import Attachments
from eksready.sources.terraform.network.candidates import Pairing
from eksready.sources.terraform.network.endpoints import Endpoints
from eksready.sources.terraform.network.firewalls import AclRules, GroupRules
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.network.routes import Routes, nat_gateways
from eksready.sources.terraform.network.subnets import Subnets
from eksready.sources.terraform.network.unread import Unread
from eksready.sources.terraform.network.vpcs import Vpcs
from eksready.sources.terraform.on_demand import Deferred
from eksready.sources.terraform.tracing import Tracer


class PlannedNetwork:
    """Each kind of part is read when it is first asked for."""

    def __init__(self, tracer: Tracer, is_whole: bool, pairing: Pairing) -> None:
        self.links = Links(tracer, is_whole, pairing)
        self.attachments = Attachments(self.links)

    @cached_property
    def network(self) -> Network:
        links, unread = self.links, Unread(self.links)
        routes, subnets = Routes(links, unread), cache(lambda: Subnets(links, unread))
        return Network(
            vpcs=Deferred(lambda: Vpcs(links, unread, subnets()).all()),
            subnets=Deferred(lambda: subnets().all()),
            tables=Deferred(routes.tables),
            nat_gateways=Deferred(lambda: nat_gateways(links)),
            endpoints=Deferred(lambda: Endpoints(links).all()),
            groups=Deferred(GroupRules(links, unread).groups),
            acls=Deferred(AclRules(links, unread).acls),
            removed=routes.deleted,
        )
