"""The network that a cluster lives in."""

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass

from eksready_cdktf import arguments
from eksready_cdktf.binding import (
    Construct,
    Fn,
    TerraformResource,
    TerraformResourceLifecycle,
    Token,
    data_aws_availability_zones,
    eip,
    internet_gateway,
    nat_gateway,
    route,
    route_table,
    route_table_association,
    subnet,
    vpc,
)
from eksready_cdktf.terraform import literal

_ZONES_WITHOUT_EKS = ["use1-az3", "usw1-az2", "cac1-az3"]
_MOST_ZONES = 6


@dataclass(frozen=True, kw_only=True)
class ExistingVpc:
    """A VPC made elsewhere.

    :param private_subnet_ids: Subnets in two or more zones, for the control plane, the nodes and Fargate.
    """

    private_subnet_ids: Sequence[str]

    def __post_init__(self) -> None:
        arguments.strings("ExistingVpc: private_subnet_ids", self.private_subnet_ids, '["subnet-a", "subnet-b"]', 2)


class Vpc(Construct):
    """A VPC with a private and a public subnet in each zone, and NAT for the private ones.

    :param cidr: From /16 to /20. Each private subnet gets an eighth of it. Default: ``10.0.0.0/16``.
    :param zones: From 2 to 6. Default: 3.
    :param nat_gateways: From 1 to ``zones``. Default: 1, which is cheapest and does not survive the loss of its zone.
    """

    def __init__(
        self, scope: Construct, id: str, *, cidr: str = "10.0.0.0/16", zones: int = 3, nat_gateways: int = 1
    ) -> None:
        network = _network(f"Vpc {id}: cidr", cidr)
        arguments.whole_number(f"Vpc {id}: zones", zones, 2, _MOST_ZONES)
        arguments.whole_number(f"Vpc {id}: nat_gateways", nat_gateways, 1, zones)
        super().__init__(scope, id)
        self.resource = vpc.Vpc(
            self, "this", cidr_block=cidr, enable_dns_hostnames=True, enable_dns_support=True, tags=self._tags("")
        )
        self._zones = data_aws_availability_zones.DataAwsAvailabilityZones(
            self,
            "zones",
            exclude_zone_ids=_ZONES_WITHOUT_EKS,
            filter=[{"name": "opt-in-status", "values": ["opt-in-not-required"]}],
        )
        # Fixed positions, so that another zone can be added without moving a subnet.
        eighths = list(network.subnets(prefixlen_diff=3))
        small = list(eighths[-1].subnets(prefixlen_diff=3))
        public = [self._subnet("public", index, small[index], "elb") for index in range(zones)]
        private = [self._subnet("private", index, eighths[index], "internal-elb") for index in range(zones)]
        self.public_subnet_ids = [each.id for each in public]
        self.private_subnet_ids = [each.id for each in private]

        gateway = internet_gateway.InternetGateway(self, "internet", vpc_id=self.resource.id, tags=self._tags(""))
        way_out = self._route("public", dict(enumerate(public)), gateway_id=gateway.id)
        nats = [self._nat(index, public[index], way_out) for index in range(nat_gateways)]
        self._routes = [
            resource
            for index, each in enumerate(private)
            for resource in self._route(f"private-{index}", {index: each}, nat_id=nats[index % nat_gateways].id)
        ]

    def _tags(self, part: str) -> dict[str, str]:
        return {"Name": literal(f"{self.node.path}/{part}".rstrip("/"))}

    def _subnet(self, kind: str, index: int, block: ipaddress.IPv4Network, role: str) -> subnet.Subnet:
        return subnet.Subnet(
            self,
            f"{kind}-{index}",
            vpc_id=self.resource.id,
            cidr_block=str(block),
            availability_zone=Token.as_string(Fn.element(self._zones.names, index)),
            tags={**self._tags(f"{kind}-{index}"), f"kubernetes.io/role/{role}": "1"},
            # A zone that AWS adds to the region would otherwise shift the list and replace subnets.
            lifecycle=TerraformResourceLifecycle(ignore_changes=["availability_zone"]),
        )

    def _nat(self, index: int, where: subnet.Subnet, way_out: list[TerraformResource]) -> nat_gateway.NatGateway:
        tags = self._tags(f"nat-{index}")
        address = eip.Eip(self, f"nat-address-{index}", domain="vpc", tags=tags)
        return nat_gateway.NatGateway(
            self, f"nat-{index}", allocation_id=address.allocation_id, subnet_id=where.id, tags=tags, depends_on=way_out
        )

    def _route(
        self, name: str, subnets: dict[int, subnet.Subnet], gateway_id: str | None = None, nat_id: str | None = None
    ) -> list[TerraformResource]:
        table = route_table.RouteTable(self, f"{name}-routes", vpc_id=self.resource.id, tags=self._tags(name))
        default = route.Route(
            self,
            f"{name}-default",
            route_table_id=table.id,
            destination_cidr_block="0.0.0.0/0",
            gateway_id=gateway_id,
            nat_gateway_id=nat_id,
        )
        links = (
            route_table_association.RouteTableAssociation(
                self, f"{name}-link-{index}", route_table_id=table.id, subnet_id=each.id
            )
            for index, each in subnets.items()
        )
        return [default, *links]


def routes_of(network: Vpc | ExistingVpc) -> list[TerraformResource]:
    """What has to exist before anything in the private subnets can pull an image."""
    return network._routes if isinstance(network, Vpc) else []


def _network(what: str, cidr: str) -> ipaddress.IPv4Network:
    try:
        network = ipaddress.IPv4Network(cidr)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{what} is {cidr!r} ({error}). Write a range such as '10.0.0.0/16'.") from None
    if not 16 <= network.prefixlen <= 20:
        raise ValueError(f"{what} is {cidr!r}. Write a range from /16 to /20: every pod takes an address from it.")
    return network
