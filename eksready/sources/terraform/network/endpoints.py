"""VPC endpoints, with the resources that associate them with tables, subnets and groups."""

import re
from collections import defaultdict
from dataclasses import replace

from eksready.model.changes import PlannedAction
from eksready.model.topology import Endpoint, Named, Sight
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.terraform.network import fields
from eksready.sources.terraform.network.kinds import ENDPOINT, GROUP, SUBNET, TABLE, VPC, Kind
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.network.spread import Choices, Spread
from eksready.sources.terraform.policies import Policies
from eksready.sources.terraform.resources import Resource

_ASSOCIATED = {TABLE: "route_table", SUBNET: "subnet", GROUP: "security_group"}
# In a stack, the region and the partition's prefix may be expressions.
_OF_AWS = re.compile(r"(?:(?:cn\.)?com\.amazonaws|\$\{[^}]*\})\.(?:[a-z]+(?:-[a-z]+)+-\d+|\$\{[^}]*\})\.([a-z0-9.-]+)")
_LOOKUP = "data.aws_vpc_endpoint_service"


def service_of(links: Links, endpoint: Resource) -> Maybe[str]:
    value = endpoint["service_name"]
    if not value.is_sensitive and (match := _OF_AWS.fullmatch(str(value.raw))):
        return match[1]
    if value.is_unknown:
        origin = links.tracer.origin(endpoint, "service_name", _LOOKUP)
        if origin.only and not origin.hidden and (name := origin.only.identifier("service")):
            return name
    return fields.text(endpoint, "service_name")


class Endpoints:
    def __init__(self, links: Links) -> None:
        self._links, self._policies = links, Policies(links.tracer)
        self._ties = {kind: self._associations(kind) for kind in _ASSOCIATED}
        self._cut: dict[str, set[str]] = defaultdict(set)
        for name in _ASSOCIATED.values():
            for each in links.resources.all(f"aws_vpc_endpoint_{name}_association"):
                if each.action in (PlannedAction.DELETE, PlannedAction.REPLACE):
                    self._cut[each.former("vpc_endpoint_id")].add(each.former(f"{name}_id"))
        switches = links.resources.staying("aws_vpc_endpoint_private_dns")
        self._switches = Spread((links.one(each, "vpc_endpoint_id", ENDPOINT), each) for each in switches)

    def _associations(self, kind: Kind) -> Choices:
        links, name = self._links, _ASSOCIATED[kind]
        found = links.resources.staying(f"aws_vpc_endpoint_{name}_association")
        ties = ((links.one(x, "vpc_endpoint_id", ENDPOINT), links.one(x, f"{name}_id", kind)) for x in found)
        return Choices(ties, links.join)

    def all(self) -> dict[str, Endpoint]:
        found = {key: self._endpoint(key, each) for key, each in self._links.parts(ENDPOINT).items()}
        for key in dict.fromkeys(
            (*(x for each in self._ties.values() for x in each.owners()), *self._switches.owners(), *self._cut)
        ):
            found[key] = found.get(key) or self._from_elsewhere(key)
        return found

    def _endpoint(self, key: str, endpoint: Resource) -> Endpoint:
        links, is_new = self._links, endpoint.is_new
        vpc, kind = links.one(endpoint, "vpc_id", VPC), fields.text(endpoint, "vpc_endpoint_type")
        tables, subnets, groups = (self._named(key, endpoint, each) for each in _ASSOCIATED)
        is_gateway = kind if isinstance(kind, Unknown) else kind.lower() in ("", "gateway")
        if is_gateway is not True and is_new and links.is_left_out(endpoint, "security_group_ids"):
            # An association may take the default group's place.
            default = links.defaults(vpc, GROUP)
            groups = replace(groups, maybe=(*groups.maybe, *default.keys)) if groups.keys else default
        private_dns = self._private_dns(
            key,
            is_new,
            not links.is_left_out(endpoint, "private_dns_enabled") and fields.flag(endpoint, "private_dns_enabled"),
        )
        sight = Sight.PART if endpoint.is_data or not links.is_whole else Sight.WHOLE if is_new else Sight.STATE
        service = service_of(links, endpoint)
        return Endpoint(
            key,
            endpoint.address,
            vpc,
            service,
            is_gateway,
            tables,
            subnets,
            groups,
            private_dns,
            sight=sight,
            removed=self._removed(key),
            policy=known_or(self._policies.of(endpoint, "policy").policy, None),
        )

    def _from_elsewhere(self, key: str) -> Endpoint:
        why = Unknown(f"{key} is not in this plan")
        tables, subnets, groups = (each.all(key, False, Named()) for each in self._ties.values())
        dns = self._private_dns(key, False, why)
        vpc, cut = Named(unseen=why.reason), self._removed(key)
        return Endpoint(key, key, vpc, why, why, tables, subnets, groups, dns, sight=Sight.PART, removed=cut)

    def _removed(self, key: str) -> tuple[str, ...]:
        return tuple(sorted(self._cut.get(key, ())))

    def _named(self, key: str, endpoint: Resource, kind: Kind) -> Named:
        own = self._links.many(endpoint, f"{_ASSOCIATED[kind]}_ids", kind)
        if cut := self._cut.get(key):  # The state still lists them.
            own = replace(own, sure=tuple(each for each in own.sure if each not in cut))
        return self._ties[kind].all(key, endpoint.is_new, own)

    def _private_dns(self, key: str, is_new: bool, own: Maybe[bool]) -> Maybe[bool]:
        if switches := self._switches.sure.get(key):
            return fields.flag(switches[0], "private_dns_enabled")
        if shares := self._switches.maybe(key, is_new):
            return Unknown(f"the endpoint of {shares[0].items[0].address} was not traced")
        return own
