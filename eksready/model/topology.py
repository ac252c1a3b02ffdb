"""The parts of a VPC that decide whether a packet arrives, as a source sees them.

A part's ``key`` is its ID in AWS, or its Terraform address while it has none. Its ``name`` is what the user knows it
by: the address in a plan, and the ID in a live cluster.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field
from enum import Enum, auto
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network
from typing import Any, TypeAlias

from eksready.frozen import frozen
from eksready.model.iam import Policy
from eksready.model.unknown import Maybe, known_or

Range: TypeAlias = IPv4Network | IPv6Network

ALL_PORTS = range(65536)

ANY_OTHER = "any part that exists"
"""In a plan, the key of a table, group or ACL with the entries that may be in any that the plan does not show."""


@frozen
class Named:
    """The parts that an argument names, by their keys. A key that the network lacks is a part from elsewhere."""

    sure: tuple[str, ...] = ()
    maybe: tuple[str, ...] = ()
    """The source does not show which of these it names. An argument that takes one part names one of them."""
    unseen: str = ""
    """Why it may name others."""

    @property
    def keys(self) -> tuple[str, ...]:
        return self.sure + self.maybe


class Sight(Enum):
    """How much a source shows of what belongs to a part: a table's routes, a group's rules, a VPC's endpoints."""

    WHOLE = auto()
    """It was read from AWS, or the plan creates it."""
    STATE = auto()
    """The plan manages it, and it exists. Other code may add to it, so what it lacks is no proof."""
    PART = auto()
    """Only what the plan adds to it or takes from it. What it lacks says nothing."""


@frozen(kw_only=True)
class Entry:
    """A route or a rule. Two are equal if they do the same."""

    owner: str = field(default="", compare=False)
    """The address of the resource that declares it, if that is not the table, group or ACL itself."""
    sure: bool = field(default=True, compare=False)
    """False if the source does not show that it is in this table, group or ACL, only that it may be."""
    is_new: bool = field(default=False, compare=False)
    """The plan adds it."""


class Target(Enum):
    LOCAL = auto()
    INTERNET_GATEWAY = auto()
    EGRESS_ONLY_GATEWAY = auto()
    NAT_GATEWAY = auto()
    GATEWAY_ENDPOINT = auto()
    ELSEWHERE = auto()
    """A transit gateway, a peering, a VPN, Cloud WAN, a firewall's endpoint, an interface or an instance."""
    BLACKHOLE = auto()
    """Its target has been deleted."""


@frozen
class Route(Entry):
    """A table need not list the local route, nor that of a gateway endpoint, which lists its tables itself."""

    destination: Maybe[Range]
    """Unknown for a prefix list."""
    target: Maybe[Target]
    via: Named = Named()
    """The gateway, endpoint or other target."""


@frozen
class RouteTable:
    key: str
    name: str
    routes: tuple[Route, ...] = ()
    sight: Sight = Sight.WHOLE
    removed: tuple[Route, ...] = ()
    """Those that the plan takes out. They are not among ``routes``."""


@frozen
class GroupRule(Entry):
    """A rule of a security group. It admits each of its ranges, groups and prefix lists."""

    outbound: Maybe[bool]
    protocol: Maybe[str]
    """``tcp``, ``udp``, ``all``, or the number or name of another."""
    ports: Maybe[range] = ALL_PORTS
    ranges: tuple[Maybe[Range], ...] = ()
    groups: Named = Named()
    prefix_lists: tuple[str, ...] = ()
    """For one of AWS's own, the service, such as ``s3``, if the source shows it. Otherwise its ID or address."""


@frozen
class SecurityGroup:
    key: str
    name: str
    rules: tuple[GroupRule, ...] = ()
    sight: Sight = Sight.WHOLE
    removed: tuple[GroupRule, ...] = ()
    reference: str = ""
    """The Terraform expression of its ID, where ``name`` is not the address of a resource with that ID."""
    inline: bool = False
    """Its rules are written as blocks of its own resource, so Terraform would remove one that is added beside it."""
    needs: tuple[str, ...] = ()
    """The keys of the groups that Terraform may have to create first: those that its blocks or its cluster name."""


@frozen
class AclRule(Entry):
    number: Maybe[int]
    outbound: Maybe[bool]
    allows: Maybe[bool]
    protocol: Maybe[str]
    ports: Maybe[range]
    range: Maybe[Range]


@frozen
class Acl:
    """A network ACL. It denies what no rule matches."""

    key: str
    name: str
    rules: tuple[AclRule, ...] = ()
    sight: Sight = Sight.WHOLE
    removed: tuple[AclRule, ...] = ()


@frozen
class Subnet:
    key: str
    name: str
    vpc: Named
    table: Named
    """The VPC's main table, if it has no other."""
    acl: Named
    """The VPC's default ACL, if it has no other."""
    ipv4: Maybe[IPv4Network] | None
    ipv6: Maybe[IPv6Network] | None = None
    gives_public_address: Maybe[bool] = False
    doubt: str = ""
    """Why it may come to have another table or ACL: it exists, and other code may associate it."""


@frozen
class NatGateway:
    key: str
    name: str
    subnet: Named
    """Empty for a regional one, which has a route table of its own."""
    is_public: Maybe[bool] = True
    addresses: Maybe[tuple[IPv4Network, ...]] = ()
    """Its public addresses. Unknown for one that the plan gives a new address."""
    has_new_address: bool = False
    """The plan allocates its address from Amazon's pool, so no range that is known beforehand was chosen to hold it."""
    state: str = "available"


@frozen
class Endpoint:
    """A VPC endpoint."""

    key: str
    name: str
    vpc: Named
    service: Maybe[str]
    """What follows the region in the name of one of AWS's, such as ``ecr.api``. The whole name for any other."""
    is_gateway: Maybe[bool]
    tables: Named = Named()
    subnets: Named = Named()
    groups: Named = Named()
    """The VPC's default group, if it is given none."""
    private_dns: Maybe[bool] = False
    state: str = "available"
    sight: Sight = Sight.WHOLE
    """Of its tables, subnets and groups."""
    policy: Policy | None = None
    """None if it has none, or that is not known."""
    removed: tuple[str, ...] = ()
    """The tables, subnets and groups whose associations the plan takes out."""


@frozen
class Dhcp:
    """A set of DHCP options other than the one that AWS gives a VPC."""

    name: str
    has_domain_name: Maybe[bool]
    uses_amazon_dns: Maybe[bool]
    """It names AmazonProvidedDNS or that resolver's address, and no other server."""


@frozen
class Vpc:
    key: str
    name: str
    dns_support: Maybe[bool] = True
    dns_hostnames: Maybe[bool] = True
    dhcp: Maybe[Dhcp] | None = None
    own_names: str = ""
    """What may resolve AWS's names otherwise: a private hosted zone or a resolver rule that the source shows."""
    sight: Sight = Sight.WHOLE
    """Of its endpoints."""
    main_table: Named = Named()
    default_acl: Named = Named()
    default_group: Named = Named()
    """These two are given only by AWS. A plan names them in the parts that have them."""
    gateways: tuple[str, ...] = ()
    """Its internet gateway, which EC2 is asked for only if it has a NAT gateway and no route shows one."""


@frozen(eq=False)
class Network:
    """Parts by their keys. A kind of part is unknown if it could not be read."""

    vpcs: Maybe[Mapping[str, Vpc]] = field(default_factory=dict)
    subnets: Maybe[Mapping[str, Subnet]] = field(default_factory=dict)
    tables: Maybe[Mapping[str, RouteTable]] = field(default_factory=dict)
    nat_gateways: Maybe[Mapping[str, NatGateway]] = field(default_factory=dict)
    endpoints: Maybe[Mapping[str, Endpoint]] = field(default_factory=dict)
    groups: Maybe[Mapping[str, SecurityGroup]] = field(default_factory=dict)
    acls: Maybe[Mapping[str, Acl]] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()
    """The IDs of the parts that the plan deletes or replaces."""

    @cached_property
    def endpoints_by_vpc(self) -> Mapping[str, list[Endpoint]]:
        """Those that may be in any VPC are under the empty key."""
        found = defaultdict(list)
        for each in known_or(self.endpoints, {}).values():
            for key in ("",) if each.vpc.unseen else each.vpc.keys:
                found[key].append(each)
        return found

    @cached_property
    def notes(self) -> dict[object, Any]:
        """A place for what has been worked out about it."""
        return {}


@frozen
class Attachment:
    """Where the interfaces of a node group, a Fargate profile or a control plane are."""

    subnets: Named
    groups: Named
    """All that they get, the cluster security group included where EKS attaches it."""
    public_address: Maybe[bool] | None = None
    """As a launch template sets it. None leaves it to the subnet."""
    uses_proxy: Maybe[bool] = False
    """Their user data mentions one."""
    own_image: Maybe[bool] = False


@frozen
class ApiEndpoint:
    """The ways in to a cluster's API server."""

    attachment: Attachment
    is_private: Maybe[bool]
    is_public: Maybe[bool] = True
    public_ranges: tuple[Maybe[Range], ...] = (IPv4Network("0.0.0.0/0"),)
    cluster: str = ""
    """The cluster's name, if this was read from EKS."""
