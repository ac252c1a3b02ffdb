"""The subnets that a request names, each with its zone, its VPC and whether it is public."""

from collections import defaultdict
from functools import cached_property

from eksready.model.requests import PlacedSubnet, SecurityGroup, SubnetChoice, Vpc
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values, sequence
from eksready.sources.terraform.configuration import references
from eksready.sources.terraform.origins import Origin
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_SUBNETS = ("aws_subnet", "data.aws_subnet")
_GROUP = "aws_security_group"
_VPCS = ("aws_vpc", "data.aws_vpc")
_TABLES = ("aws_route_table", "aws_default_route_table")
_GATEWAYS = ("aws_internet_gateway", "data.aws_internet_gateway")
_ANYWHERE = "0.0.0.0/0"
_RESERVED_ADDRESSES = 5
_NOT_READ = Unknown("the data source has not been read")
_NOT_TRACED = Unknown("its route table was not traced")


class PlacedSubnets:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._resources = tracer, tracer.resources
        self._placed: dict[Resource, PlacedSubnet] = {}
        self._of_origins: dict[Origin, tuple[PlacedSubnet, ...]] = {}
        self._public_tables: dict[Resource, bool] = {}
        self._vpcs: dict[tuple[Resource, str], Vpc] = {}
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
        subnets, is_traced = self._of_origins[origin], bool(origin.resources) and not origin.hidden
        if not is_traced or any(self._tracer.is_guessed(resource, each) for each in origin.resources[:2]):
            return SubnetChoice(subnets)
        items, used = self._items(resource, path), references(self._tracer.configuration.block(resource).argument(path))
        if items is not None:
            is_exact = items.count(None) == sum(not each.identifier("id") for each in origin.resources)
            return SubnetChoice(subnets, (), not any(items), is_exact, names_one=True)
        is_direct = all(each.kind in _SUBNETS for each in used)
        # A plan hides the IDs that are written out beside a new subnet's. A new VPC can have none.
        in_new_vpc = all(each.vpc and not each.vpc.name.startswith("vpc-") for each in subnets)
        is_several = len(subnets) > 1 or (in_new_vpc and origin.resources[0].key is None)
        complete = is_several and (in_new_vpc or (is_direct and resource.is_new))
        return SubnetChoice(subnets, (), complete, is_direct and len(used) == len(subnets), names_one=True)

    def _items(self, resource: Resource, path: str) -> list[object] | None:
        """The list as the code gives it, with None for each ID that is known only after apply."""
        if (source := self._tracer.configuration.source) is None:
            return None
        first, _, rest = path.partition(".")
        written = source.value(resource, first)
        items = (written[rest] if rest else written).raw
        return items if isinstance(items, list) else None

    def security_groups(self, resource: Resource, path: str) -> tuple[SecurityGroup, ...]:
        """Only new ones that the argument names directly, since a plan does not show which others a list keeps."""
        used = references(self._tracer.configuration.block(resource).argument(path))
        if not used or any(each.kind != _GROUP for each in used):
            return ()
        found = (each for each in self._tracer.origin(resource, path, _GROUP).resources if each.key is None)
        vpcs = ((x, self._vpc_of(x), self._tracer.declares(x, "vpc_id") is False and x.is_new) for x in found)
        return tuple(SecurityGroup(each.address, vpc) for each, vpc, is_default in vpcs if vpc or is_default)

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
                gives_public_address=_flag(subnet, "map_public_ip_on_launch"),
                has_ipv6=self._has_ipv6(subnet),
                gives_ipv6_address=_flag(subnet, "assign_ipv6_address_on_creation"),
                free_addresses=2 ** (32 - int(length)) - _RESERVED_ADDRESSES
                if length in map(str, range(16, 29))
                else Unknown("its range is not known"),
            )
        return self._placed[subnet]

    def _has_ipv6(self, subnet: Resource) -> Maybe[bool]:
        block = subnet["ipv6_cidr_block"]
        if subnet.is_data and not subnet.identifier("vpc_id"):
            return _NOT_READ
        if subnet["ipv6_ipam_pool_id"].is_set:
            return True
        return self._tracer.declares(subnet, block.name) if block.is_unknown else block.is_set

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
        return (
            ()
            if origin.hidden or (origin.only and self._tracer.is_guessed(resource, origin.only))
            else origin.resources
        )

    def _vpc_of(self, subnet: Resource) -> Vpc | None:
        found, name = self._targets(subnet, "vpc_id", _VPCS), known_or(subnet["vpc_id"].text(), "")
        # A data source that has not been read may be any VPC, one of the plan's own included.
        if len(found) != 1 or (found[0].is_data and not name):
            return Vpc(name) if name else None
        if (key := (found[0], name)) not in self._vpcs:
            texts = (known_or(x["cidr_block"].text(), "") for x in (*found, *self._more_ranges.get(found[0], ())))
            self._vpcs[key] = Vpc(name or found[0].address, tuple(filter(None, texts)))
        return self._vpcs[key]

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
        if table not in self._public_tables:
            self._public_tables[table] = self._has_gateway_route(table)
        return self._public_tables[table]

    def _has_gateway_route(self, table: Resource) -> bool:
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
            # What else a table's routes refer to is the target of another route, if it has one.
            origin = self._tracer.origin(owner, argument, *_GATEWAYS)
            return bool(origin.resources) and (not origin.hidden or len(sequence(owner[argument].raw)) > 1)
        return str(gateway.raw).startswith("igw-")


def _flag(subnet: Resource, name: str) -> Maybe[bool]:
    return _NOT_READ if subnet.is_data and subnet[name].raw is None else subnet[name].flag()
