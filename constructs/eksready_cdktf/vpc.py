"""The network that a cluster lives in."""

import ipaddress
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from eksready_cdktf import arguments, ingress, libraries, moves, provider_version
from eksready_cdktf.account import Account, AwsProvider
from eksready_cdktf.binding import (
    Construct,
    Fn,
    TerraformResource,
    TerraformResourceLifecycle,
    TerraformStack,
    Token,
    data_aws_availability_zones,
    egress_only_internet_gateway,
    eip,
    internet_gateway,
    nat_gateway,
    route,
    route_table,
    route_table_association,
    security_group,
    subnet,
    vpc,
    vpc_endpoint,
)
from eksready_cdktf.terraform import has_tokens, literal

_ZONES_WITHOUT_EKS = ["use1-az3", "usw1-az2", "cac1-az3"]
_MOST_ZONES = 6
# What nodes call in order to join and to pull images, and pods in order to get credentials.
_NEEDED_WITHOUT_NAT = ("ec2", "ecr.api", "ecr.dkr", "eks", "eks-auth", "sts")


@dataclass(frozen=True, kw_only=True)
class ExistingVpc:
    """A VPC made elsewhere.

    :param private_subnet_ids: Subnets in two or more zones, for the nodes and Fargate.
    :param control_plane_subnet_ids: Subnets for the control plane's interfaces. Default: the private subnets.
    """

    private_subnet_ids: Sequence[str]
    control_plane_subnet_ids: Sequence[str] = ()

    def __post_init__(self) -> None:
        example = '["subnet-a", "subnet-b"]'
        arguments.strings("ExistingVpc: private_subnet_ids", self.private_subnet_ids, example, 2)
        if self.control_plane_subnet_ids:
            arguments.strings("ExistingVpc: control_plane_subnet_ids", self.control_plane_subnet_ids, example, 2)


class Vpc(Construct):
    """A VPC with a private and a public subnet in each zone, and NAT for the private ones.

    ``resource`` is the ``aws_vpc``, beside its ``private_subnets`` and ``public_subnets``, whose IDs are
    ``private_subnet_ids`` and ``public_subnet_ids``.

    :param cidr: From /16 to /20. Each private subnet gets an eighth of it. Default: ``10.0.0.0/16``.
    :param zones: From 2 to 6. In a region that has fewer, subnets share zones. Default: 3.
    :param control_plane_zones: A cluster keeps its first zones. To add zones for nodes, give that number here.
        Default: ``zones``.
    :param nat_gateways: Up to ``zones``. Default: 1, which is cheapest and does not survive the loss of its zone.
        With 0 there are no public subnets and no way to the internet, and VPC endpoints serve the nodes.
    :param endpoints: More services to reach through VPC endpoints, such as ``logs`` or ``s3``.
    :param ipv6: Give the subnets IPv6 ranges too. Default: False.
    :param tags: For each of its resources.
    :param provider: Default: the stack's ``AwsProvider`` that has no alias.
    :param moved_from: The ID that this construct had before, so that its resources are moved and not replaced.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        cidr: str = "10.0.0.0/16",
        zones: int = 3,
        nat_gateways: int = 1,
        endpoints: Sequence[str] = (),
        ipv6: bool = False,
        tags: Mapping[str, str] | None = None,
        provider: AwsProvider | None = None,
        control_plane_zones: int | None = None,
        moved_from: str | None = None,
    ) -> None:
        libraries.follow(scope)
        owner = f"Vpc {id}"
        self._cidr, self._range = cidr, None if has_tokens(cidr) else _network(f"{owner}: cidr", cidr)
        arguments.whole_number(f"{owner}: zones", zones, 2, _MOST_ZONES)
        if control_plane_zones is not None:
            arguments.whole_number(f"{owner}: control_plane_zones", control_plane_zones, 2, zones)
        self._owner, self._moved_from = owner, moves.checked_id(owner, moved_from, id)
        self._isolated = arguments.whole_number(f"{owner}: nat_gateways", nat_gateways, 0, zones) == 0
        self._ipv6 = arguments.flag(f"{owner}: ipv6", ipv6)
        for each in arguments.items(f"{owner}: endpoints", endpoints, '["logs"]'):
            if not isinstance(each, str) or not re.fullmatch(r"(?!.*amazonaws)[a-z0-9][a-z0-9.-]*", each):
                raise ValueError(f"{owner}: an endpoint is {each!r}. Write a service's short name, such as 'logs'.")
        super().__init__(scope, id)
        self._account, self._path = Account(self, owner, provider, tags), self.node.path
        provider_version.keep_installable(self)
        self.resource = vpc.Vpc(
            self,
            "this",
            cidr_block=cidr,
            assign_generated_ipv6_cidr_block=ipv6 or None,
            enable_dns_hostnames=True,
            enable_dns_support=True,
            tags=self._tags(""),
        )
        self._zones = data_aws_availability_zones.DataAwsAvailabilityZones(
            self,
            "zones",
            exclude_zone_ids=_ZONES_WITHOUT_EKS,
            filter=[{"name": "opt-in-status", "values": ["opt-in-not-required"]}],
        )
        self.private_subnets = [self._subnet(index, public=False) for index in range(zones)]
        self.public_subnets = [self._subnet(index, public=True) for index in range(0 if self._isolated else zones)]
        self.private_subnet_ids = [each.id for each in self.private_subnets]
        self.public_subnet_ids = [each.id for each in self.public_subnets]
        self._control_plane_subnet_ids = self.private_subnet_ids[:control_plane_zones]
        self._public_side: list[TerraformResource] = [*self.public_subnets]
        self._routes: list[TerraformResource] = []
        self._tables = []
        for index, each in enumerate(self.private_subnets):
            table, links = self._table(f"private-{index}", {index: each})
            self._tables.append(table)
            self._routes += links
        if not self._isolated:
            self._connect(nat_gateways)
        self._routes += self._endpoints([*endpoints, *(("s3", *_NEEDED_WITHOUT_NAT) if self._isolated else ())])
        self._complete()

    def _complete(self) -> None:
        self._account.stamp()
        if self._moved_from:
            moves.from_id(self._owner, self, self._moved_from)

    def _tags(self, part: str) -> dict[str, str]:
        return {"Name": literal(f"{self._path}/{part}".rstrip("/"))}

    def _block(self, bits: int, position: int) -> str:
        if self._range is None:
            return Fn.cidrsubnet(self._cidr, bits, position)
        return str(list(self._range.subnets(prefixlen_diff=bits))[position])

    def _subnet(self, index: int, *, public: bool) -> subnet.Subnet:
        name, role = (f"public-{index}", "elb") if public else (f"private-{index}", "internal-elb")
        # Fixed positions, so that another zone can be added without moving a subnet. The public ones share the
        # last eighth.
        bits, position = (6, 56 + index) if public else (3, index)
        return subnet.Subnet(
            self,
            name,
            vpc_id=self.resource.id,
            cidr_block=self._block(bits, position),
            ipv6_cidr_block=Fn.cidrsubnet(self.resource.ipv6_cidr_block, 8, position) if self._ipv6 else None,
            assign_ipv6_address_on_creation=self._ipv6 or None,
            availability_zone=Token.as_string(Fn.element(self._zones.names, index)),
            tags={**self._tags(name), f"kubernetes.io/role/{role}": "1"},
            # A zone that AWS adds to the region would otherwise shift the list and replace subnets.
            lifecycle=TerraformResourceLifecycle(ignore_changes=["availability_zone"]),
        )

    def _table(self, name: str, subnets: Mapping[int, subnet.Subnet]) -> tuple[str, list[TerraformResource]]:
        table = route_table.RouteTable(self, f"{name}-routes", vpc_id=self.resource.id, tags=self._tags(name))
        return table.id, [
            route_table_association.RouteTableAssociation(
                self, f"{name}-link-{index}", route_table_id=table.id, subnet_id=each.id
            )
            for index, each in subnets.items()
        ]

    def _connect(self, nat_gateways: int) -> None:
        """Gives every subnet its way to the internet."""
        gateway = internet_gateway.InternetGateway(self, "internet", vpc_id=self.resource.id, tags=self._tags(""))
        self._public_side.append(gateway)
        public, way_out = self._table("public", dict(enumerate(self.public_subnets)))
        way_out.append(self._default_route("public", public, gateway_id=gateway.id))
        nats = [self._nat(index, way_out) for index in range(nat_gateways)]
        for index, table in enumerate(self._tables):
            self._routes.append(self._default_route(f"private-{index}", table, nat_id=nats[index % nat_gateways].id))
        if not self._ipv6:
            return
        route.Route(
            self, "public-ipv6", route_table_id=public, destination_ipv6_cidr_block="::/0", gateway_id=gateway.id
        )
        egress = egress_only_internet_gateway.EgressOnlyInternetGateway(self, "egress", vpc_id=self.resource.id)
        self._routes += [
            route.Route(
                self,
                f"private-{index}-ipv6",
                route_table_id=table,
                destination_ipv6_cidr_block="::/0",
                egress_only_gateway_id=egress.id,
            )
            for index, table in enumerate(self._tables)
        ]

    def _default_route(
        self, name: str, table: str, gateway_id: str | None = None, nat_id: str | None = None
    ) -> route.Route:
        return route.Route(
            self,
            f"{name}-default",
            route_table_id=table,
            destination_cidr_block="0.0.0.0/0",
            gateway_id=gateway_id,
            nat_gateway_id=nat_id,
        )

    def _nat(self, index: int, way_out: list[TerraformResource]) -> nat_gateway.NatGateway:
        tags, where = self._tags(f"nat-{index}"), self.public_subnet_ids[index]
        address = eip.Eip(self, f"nat-address-{index}", domain="vpc", tags=tags)
        return nat_gateway.NatGateway(
            self, f"nat-{index}", allocation_id=address.allocation_id, subnet_id=where, tags=tags, depends_on=way_out
        )

    def _endpoints(self, services: Sequence[str]) -> list[TerraformResource]:
        """Makes the endpoints that are missing."""
        ids = {f"endpoint-{each.replace('.', '-')}": each for each in sorted(services)}
        made = [self._endpoint(id, service) for id, service in ids.items() if not self.node.try_find_child(id)]
        self._account.fixed_at_creation |= dict.fromkeys(made, "service_name")
        return made

    def _reach(self, *services: str) -> list[TerraformResource]:
        """Lets the private subnets call these services too. Returns the endpoints that it makes for that."""
        if not self._isolated:
            return []
        made = self._endpoints(services)
        self._complete()
        return made

    def _endpoint(self, id: str, service: str) -> TerraformResource:
        if service == "s3":
            return vpc_endpoint.VpcEndpoint(
                self,
                id,
                vpc_id=self.resource.id,
                service_name=f"com.amazonaws.{self._account.region}.s3",
                vpc_endpoint_type="Gateway",
                route_table_ids=self._tables,
                tags=self._tags(service),
            )
        return vpc_endpoint.VpcEndpoint(
            self,
            id,
            vpc_id=self.resource.id,
            service_name=self._account.endpoint_service(service),
            vpc_endpoint_type="Interface",
            private_dns_enabled=True,
            subnet_ids=self._one_subnet_in_each_zone,
            security_group_ids=[self._endpoint_rule.security_group_id],
            tags=self._tags(service),
        )

    @cached_property
    def _one_subnet_in_each_zone(self) -> list[str]:
        """EC2 refuses an endpoint with two subnets in a zone, and a region may have fewer zones than were asked for."""
        count = Fn.min([len(self.private_subnet_ids), Fn.length_of(self._zones.names)])
        return Token.as_list(Fn.slice(self.private_subnet_ids, 0, count))

    @cached_property
    def _endpoint_rule(self) -> ingress.Rule:
        group = security_group.SecurityGroup(
            self, "endpoints", name_prefix="endpoints-", description="VPC endpoints", vpc_id=self.resource.id
        )
        return ingress.rule(self, "https-from-vpc", f"Vpc {self.node.id}", group.id, cidr=self._cidr)


def check_usable(owner: str, network: object, scope: Construct) -> None:
    existing = "ExistingVpc(private_subnet_ids=[...])"
    if not isinstance(network, Vpc | ExistingVpc | None):
        raise ValueError(f"{owner}: vpc is {network!r}. Write a Vpc, or {existing}.")
    if isinstance(network, Vpc) and TerraformStack.of(network) is not TerraformStack.of(scope):
        raise ValueError(f"{owner}: its Vpc is in another stack, whose routes it cannot wait for. Write {existing}.")


def routes_of(network: Vpc | ExistingVpc) -> list[TerraformResource]:
    """What has to exist before anything in the private subnets can pull an image."""
    return network._routes if isinstance(network, Vpc) else []


def is_isolated(network: Vpc | ExistingVpc) -> bool:
    """Whether it is known to have no way to the internet."""
    return isinstance(network, Vpc) and network._isolated


def _network(what: str, cidr: str) -> ipaddress.IPv4Network:
    network = arguments.network(what, cidr)
    if not (isinstance(network, ipaddress.IPv4Network) and 16 <= network.prefixlen <= 20):
        raise ValueError(f"{what} is {cidr!r}. Write an IPv4 range from /16 to /20: each pod takes an address from it.")
    return network
