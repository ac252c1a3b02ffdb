"""The subnets that a request names, each with its zone, its VPC and whether it is public."""

from collections import defaultdict
from functools import cached_property

from eksready.model.requests import PlacedSubnet, SubnetChoice, Vpc
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values, sequence
from eksready.sources.terraform.configuration import references
from eksready.sources.terraform.origins import Origin
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_SUBNETS = ("aws_subnet", "data.aws_subnet")
_VPCS = ("aws_vpc", "data.aws_vpc")
_TABLES = ("aws_route_table", "aws_default_route_table")
_GATEWAYS = ("aws_internet_gateway", "data.aws_internet_gateway")
_ANYWHERE = "0.0.0.0/0"
_RESERVED_ADDRESSES = 5
_NOT_TRACED = Unknown("its route table was not traced")


class PlacedSubnets:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._resources = tracer, tracer.resources
        self._placed: dict[Resource, PlacedSubnet] = {}
        self._of_origins: dict[Origin, tuple[PlacedSubnet, ...]] = {}
        self._ids: dict[tuple[str, ...], dict[str, Resource]] = {}

    def named_by(self, resource: Resource, path: str) -> SubnetChoice:
        ids = resource.values.at(path).strings()
        if ids == ():
            return SubnetChoice()
        if not isinstance(ids, Unknown):
            known = self._by_id(_SUBNETS)
            unseen = tuple(each for each in ids if each not in known)
            return SubnetChoice(tuple(self._place(known[x]) for x in ids if x in known), unseen, not unseen, exact=True)
        origin = self._tracer.origin(resource, path, *_SUBNETS)
        if origin not in self._of_origins:
            self._of_origins[origin] = tuple(map(self._place, origin.resources))
        # An ID that is written out, or that a variable gives, can hide beside those of new subnets.
        has_ids = bool(resource.values.at(path).known_strings())
        complete = bool(origin.resources) and not origin.hidden and not has_ids
        return SubnetChoice(self._of_origins[origin], (), complete, complete and self._is_exact(resource, path, origin))

    def _is_exact(self, resource: Resource, path: str, origin: Origin) -> bool:
        code = self._tracer.configuration
        first, _, rest = path.partition(".")
        if code.source:
            written = code.source.value(resource, first)
            items = (written[rest] if rest else written).raw
            return isinstance(items, list) and len(items) == len(origin.resources)
        used = references(code.block(resource).argument(path))
        return len(used) == len(origin.resources) and all(each.kind in _SUBNETS for each in used)

    def _place(self, subnet: Resource) -> PlacedSubnet:
        if subnet not in self._placed:
            zone, zone_id = (known_or(subnet[x].text(), "") for x in ("availability_zone", "availability_zone_id"))
            length = known_or(subnet["cidr_block"].text(), "").partition("/")[2]
            self._placed[subnet] = PlacedSubnet(
                subnet.address,
                zone,
                zone_id or self._zone_ids.get((self._provider(subnet), zone), ""),
                self._vpc_of(subnet),
                is_public=self._is_public(subnet),
                gives_public_address=subnet["map_public_ip_on_launch"].flag(),
                has_ipv6=self._tracer.declares(subnet, "ipv6_cidr_block")
                if subnet["ipv6_cidr_block"].is_unknown
                else subnet["ipv6_cidr_block"].is_set,
                gives_ipv6_address=subnet["assign_ipv6_address_on_creation"].flag(),
                free_addresses=2 ** (32 - int(length)) - _RESERVED_ADDRESSES
                if length in map(str, range(16, 29))
                else Unknown("its range is not known"),
            )
        return self._placed[subnet]

    def _provider(self, resource: Resource) -> str:
        return self._tracer.configuration.block(resource).provider

    @cached_property
    def _zone_ids(self) -> dict[tuple[str, str], str]:
        """By provider and name, since each account has its own names for the zones."""
        return {
            (self._provider(each), str(name)): str(zone_id)
            for each in self._resources.all("data.aws_availability_zones")
            for name, zone_id in zip(sequence(each["names"].raw), sequence(each["zone_ids"].raw), strict=False)
        }

    def _by_id(self, kinds: tuple[str, ...]) -> dict[str, Resource]:
        if kinds not in self._ids:
            found = reversed(self._resources.staying(*kinds))  # A resource outranks a data source that reads it.
            self._ids[kinds] = {key: each for each in found if (key := each.identifier("id"))}
        return self._ids[kinds]

    def _targets(self, resource: Resource, name: str, kinds: tuple[str, ...]) -> tuple[Resource, ...]:
        """Those of which an ID in this argument names one. Empty if it may name another."""
        if key := resource.identifier(name):
            return (self._by_id(kinds)[key],) if key in self._by_id(kinds) else ()
        origin = self._tracer.origin(resource, name, *kinds)
        return () if origin.hidden else origin.resources

    def _vpc_of(self, subnet: Resource) -> Vpc | None:
        found, name = self._targets(subnet, "vpc_id", _VPCS), known_or(subnet["vpc_id"].text(), "")
        if len(found) != 1:
            return Vpc(name) if name else None
        blocks = (*found, *self._more_ranges.get(found[0], ()))
        return Vpc(
            name or found[0].address, tuple(x for each in blocks if (x := known_or(each["cidr_block"].text(), "")))
        )

    @cached_property
    def _more_ranges(self) -> dict[Resource, list[Resource]]:
        return self._by_target("aws_vpc_ipv4_cidr_block_association", "vpc_id", _VPCS)

    @cached_property
    def _associations(self) -> dict[Resource, list[Resource]]:
        return self._by_target("aws_route_table_association", "subnet_id", _SUBNETS)

    @cached_property
    def _routes(self) -> dict[Resource, list[Resource]]:
        return self._by_target("aws_route", "route_table_id", _TABLES)

    def _by_target(self, kind: str, name: str, targets: tuple[str, ...]) -> dict[Resource, list[Resource]]:
        """The resources of a type under the one that an argument surely names."""
        found = defaultdict(list)
        for each in self._resources.staying(kind):
            if len(named := self._targets(each, name, targets)) == 1:
                found[named[0]].append(each)
        return found

    def _is_public(self, subnet: Resource) -> Maybe[bool]:
        """Never False: other code may add a route."""
        tables = [self._targets(each, "route_table_id", _TABLES) for each in self._associations.get(subnet, ())]
        is_public = tables and all(found and all(map(self._leads_to_gateway, found)) for found in tables)
        return True if is_public else _NOT_TRACED

    def _leads_to_gateway(self, table: Resource) -> bool:
        routes = [(each, "gateway_id", each.values, "destination_cidr_block") for each in self._routes.get(table, ())]
        # A table that exists also lists what aws_route made, as it was before this plan.
        if table.is_new or self._tracer.configuration.block(table).argument("route"):
            inline = known_or(self._tracer.configuration.value(table, "route").blocks(), [])
            routes += [(table, "route", each, "cidr_block") for each in inline]
        return any(
            route[destination].raw == _ANYWHERE and self._is_gateway(owner, argument, route["gateway_id"])
            for owner, argument, route, destination in routes
        )

    def _is_gateway(self, owner: Resource, argument: str, gateway: Values) -> bool:
        if gateway.is_unknown:
            return bool(self._tracer.origin(owner, argument, *_GATEWAYS).resources)
        return str(gateway.raw).startswith("igw-")
