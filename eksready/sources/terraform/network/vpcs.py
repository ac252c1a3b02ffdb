"""VPCs, and how names are resolved in them."""

from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Network

from eksready.model.changes import PlannedAction
from eksready.model.topology import Dhcp, Named, Sight, Vpc
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.terraform.network import fields
from eksready.sources.terraform.network.kinds import DHCP, VPC, is_made
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.network.spread import Choices, Spread
from eksready.sources.terraform.network.subnets import Subnets
from eksready.sources.terraform.network.unread import Unread
from eksready.sources.terraform.resources import Resource

_ASSOCIATION = "aws_vpc_dhcp_options_association"
_AMAZON_DNS = ("amazonprovideddns", "169.254.169.253", "fd00:ec2::253")
_AWS_DOMAINS = ("amazonaws.com", "amazonaws.com.cn", "api.aws")
_RESOLVING = {
    "aws_route53_zone_association": "vpc_id",
    "aws_route53_resolver_rule_association": "vpc_id",
    "aws_route53profiles_association": "resource_id",
}
_AMAZONS_OWN = Named()


class Vpcs:
    def __init__(self, links: Links, unread: Unread, subnets: Subnets) -> None:
        self._subnets = subnets
        self._links, self._unread = links, Spread(unread.touching(VPC))
        found = links.resources.staying(_ASSOCIATION)
        ties = ((links.one(x, "vpc_id", VPC), links.one(x, "dhcp_options_id", DHCP)) for x in found)
        self._options, self._resolvers = Choices(ties, links.join), Spread(self._resolving())

    def all(self) -> dict[str, Vpc]:
        parts = self._links.parts(VPC)
        keys = dict.fromkeys((*parts, *self._options.owners(), *self._resolvers.owners(), *self._subnets.main.owners()))
        return {key: self._vpc(key, parts.get(key)) for key in keys}

    def _vpc(self, key: str, vpc: Resource | None) -> Vpc:
        is_new = bool(vpc and is_made(vpc))
        resolvers = (*self._resolvers.sure.get(key, ()), *(x.items[0] for x in self._resolvers.maybe(key, is_new)))
        dhcp, own_names = self._dhcp(key, vpc, is_new), next(iter(resolvers), "")
        main = self._subnets.main_table(Named((key,)))
        if vpc is None:
            why = Unknown(f"{key} is not in this plan")
            return Vpc(key, key, why, why, dhcp, own_names, Sight.PART, main)
        is_default, unread = vpc.type == "aws_default_vpc", self._unread.maybe(key, is_new)
        support, hostnames = (
            default if self._links.is_left_out(vpc, name) else fields.flag(vpc, name)
            for name, default in (("enable_dns_support", True), ("enable_dns_hostnames", is_default))
        )
        is_seen = self._links.is_whole and not vpc.is_data and not is_default and not unread
        sight = Sight.PART if not is_seen else Sight.WHOLE if is_new else Sight.STATE
        return Vpc(key, vpc.address, support, hostnames, dhcp, own_names, sight, main)

    def _dhcp(self, key: str, vpc: Resource | None, is_new: bool) -> Maybe[Dhcp] | None:
        """A VPC that exists keeps a set that is not in the plan, which is taken to be the one that AWS gave it."""
        named = self._options.one(key, is_new, _AMAZONS_OWN)
        if named is _AMAZONS_OWN:
            if key in self._dissociated:
                return Unknown(f"the plan takes the DHCP options of {key} away")
            kept = vpc and self._links.parts(DHCP).get(vpc.identifier("dhcp_options_id"))
            return _options(kept, vpc) if kept else None
        options = self._links.parts(DHCP).get(named.sure[0]) if named.sure and self._options.is_tied(key) else None
        return _options(options, vpc) if options else Unknown(f"the DHCP options of {key} were not traced")

    @cached_property
    def _dissociated(self) -> set[str]:
        found = self._links.resources.all(_ASSOCIATION)
        return {each.former("vpc_id") for each in found if each.action is PlannedAction.DELETE}

    def _resolving(self) -> Iterator[tuple[Named, str]]:
        links = self._links
        for each in (x for x in links.resources.staying("aws_route53_zone") if _may_cover_aws(x)):
            blocks = links.blocks(each, "vpc")
            if isinstance(blocks, Unknown):
                yield Named((), links.within_reach(each, VPC), blocks.reason), each.address
            else:
                yield from ((links.one(block, "vpc_id", VPC), each.address) for block in blocks)
        for kind, name in _RESOLVING.items():
            yield from ((links.one(each, name, VPC), each.address) for each in links.resources.staying(kind))


def _may_cover_aws(zone: Resource) -> bool:
    name = zone["name"].unmarked().text()
    if isinstance(name, Unknown):
        return True
    dotted = f".{name.lower().rstrip('.')}"
    return any(dotted.endswith(f".{each}") or f".{each}".endswith(dotted) for each in _AWS_DOMAINS)


def _options(options: Resource, vpc: Resource | None) -> Maybe[Dhcp] | None:
    if options.type == "aws_default_vpc_dhcp_options":
        return None
    name, servers = fields.text(options, "domain_name"), options["domain_name_servers"].strings()
    ranges = fields.ranges(vpc, "cidr_block") if vpc else []
    amazon = {*_AMAZON_DNS, *(str(each[2]) for each in ranges if isinstance(each, IPv4Network) and each.prefixlen < 31)}
    is_amazon = bool(known_or(servers, ())) and all(each.lower() in amazon for each in known_or(servers, ()))
    return Dhcp(
        options.address,
        name if isinstance(name, Unknown) else bool(name),
        servers if isinstance(servers, Unknown) else is_amazon,
    )
