"""The subnets that a request names, each with its zone, its VPC and whether it is public."""

from functools import cached_property
from ipaddress import IPv4Network

from eksready.model.requests import PlacedSubnet, SecurityGroup, SubnetChoice, Vpc
from eksready.model.topology import Named, RouteTable, Target
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import sequence
from eksready.sources.terraform.configuration import references
from eksready.sources.terraform.network import PlannedNetwork
from eksready.sources.terraform.network.kinds import SUBNET, VPC, is_made, key_of
from eksready.sources.terraform.network.spread import Spread
from eksready.sources.terraform.origins import Origin
from eksready.sources.terraform.resources import Resource

_SUBNETS = ("aws_subnet", "data.aws_subnet")
_GROUP = "aws_security_group"
_ANYWHERE = IPv4Network("0.0.0.0/0")
_RESERVED_ADDRESSES = 5
_NOT_READ = Unknown("the data source has not been read")
_NOT_TRACED = Unknown("its route table was not traced")


class PlacedSubnets:
    def __init__(self, network: PlannedNetwork) -> None:
        self._network, self._links = network, network.links
        self._tracer, self._resources = self._links.tracer, self._links.resources
        self._placed: dict[Resource, PlacedSubnet] = {}
        self._of_origins: dict[Origin, tuple[PlacedSubnet, ...]] = {}
        self._vpcs: dict[str, Vpc | None] = {}

    def named_by(self, resource: Resource, path: str) -> SubnetChoice:
        ids = resource.values.at(path).strings()
        if ids == ():
            return SubnetChoice()
        if not isinstance(ids, Unknown):
            known = self._links.parts(SUBNET)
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
        vpcs = ((each, self._vpc_of(self._links.one(each, "vpc_id", VPC))) for each in found)
        in_view = ((x, vpc) for x, vpc in vpcs if vpc or (x.is_new and self._tracer.declares(x, "vpc_id") is False))
        return tuple(SecurityGroup(each.address, vpc) for each, vpc in in_view)

    def _place(self, subnet: Resource) -> PlacedSubnet:
        if subnet not in self._placed:
            zone, zone_id = (known_or(subnet[x].text(), "") for x in ("availability_zone", "availability_zone_id"))
            length = known_or(subnet["cidr_block"].text(), "").partition("/")[2]
            part = known_or(self._network.network.subnets, {}).get(key_of(subnet))
            self._placed[subnet] = PlacedSubnet(
                subnet.address,
                zone,
                zone_id or self._zone_ids.get((self._provider(subnet), zone), ""),
                self._vpc_of(part.vpc) if part else None,
                is_public=self._is_public(part.table) if part else _NOT_TRACED,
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

    def _vpc_of(self, named: Named) -> Vpc | None:
        if len(named.sure) != 1:
            return None
        if (key := named.sure[0]) not in self._vpcs:
            own = self._links.parts(VPC).get(key)
            holders = (*filter(None, [own]), *self._more_ranges.sure.get(key, ()))
            texts = (known_or(each["cidr_block"].text(), "") for each in holders)
            # A default VPC that is yet to be adopted may be one whose ID is written out elsewhere.
            self._vpcs[key] = None if own and own.is_new and not is_made(own) else Vpc(key, tuple(filter(None, texts)))
        return self._vpcs[key]

    @cached_property
    def _more_ranges(self) -> Spread[Resource]:
        found = self._resources.staying("aws_vpc_ipv4_cidr_block_association")
        return Spread((self._links.one(each, "vpc_id", VPC), each) for each in found)

    def _is_public(self, named: Named) -> Maybe[bool]:
        """Never False: other code may add a route."""
        tables = known_or(self._network.network.tables, {})
        is_public = not named.unseen and named.keys and all(_leads_to_gateway(tables.get(each)) for each in named.keys)
        return True if is_public else _NOT_TRACED


def _leads_to_gateway(table: RouteTable | None) -> bool:
    routes = table.routes if table else ()
    return any(x.sure and x.destination == _ANYWHERE and x.target is Target.INTERNET_GATEWAY for x in routes)


def _flag(subnet: Resource, name: str) -> Maybe[bool]:
    return _NOT_READ if subnet.is_data and subnet[name].raw is None else subnet[name].flag()
