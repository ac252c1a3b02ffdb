"""The kinds of ID that a network's resources name each other by, and the resources that have them."""

import re

from eksready.frozen import frozen
from eksready.sources.terraform.resources import Resource


@frozen(eq=False)
class Kind:
    """One kind of part, such as a subnet."""

    prefix: str
    """Of its IDs."""
    types: tuple[str, ...]
    """The resources that make one, or adopt one that AWS has made."""
    lookup: str = ""
    """The data source that reads one."""
    arguments: tuple[str, ...] = ()
    """The arguments by which other resources name one, and which they hand on as attributes."""
    adopter: tuple[str, str] = ("", "")
    """The resource that manages a VPC's default one, and the argument that says which."""
    of_vpc: tuple[str, ...] = ()
    """The attributes in which a VPC gives its default one."""
    default: str = ""
    """What that is called."""
    own_ids: tuple[str, ...] = ("id",)

    def default_of(self, vpc: str) -> str:
        """The key of a VPC's default one, where the plan does not show its ID."""
        return f"the {self.default} of {vpc}"


# These stand where only AWS can say more, so that `check --live` knows what to fill in.
SOME_VPC = "a VPC from elsewhere"
NOT_ASSOCIATED_HERE = "the plan does not show the route table or the network ACL of a subnet that exists"
CLUSTER_ELSEWHERE = "the cluster is not in this plan"

VPC = Kind("vpc-", ("aws_vpc", "aws_default_vpc"), "data.aws_vpc", ("vpc_id",))
SUBNET = Kind("subnet-", ("aws_subnet", "aws_default_subnet"), "data.aws_subnet", ("subnet_id", "subnet_ids"))
TABLE = Kind(
    "rtb-",
    ("aws_route_table",),
    "data.aws_route_table",
    ("route_table_id", "route_table_ids", "default_route_table_id"),
    ("aws_default_route_table", "default_route_table_id"),
    ("default_route_table_id", "main_route_table_id"),
    "main route table",
)
ACL = Kind(
    "acl-",
    ("aws_network_acl",),
    arguments=("network_acl_id", "default_network_acl_id"),
    adopter=("aws_default_network_acl", "default_network_acl_id"),
    of_vpc=("default_network_acl_id",),
    default="default network ACL",
)
GROUP = Kind(
    "sg-",
    ("aws_security_group",),
    "data.aws_security_group",
    (
        "security_group_id",
        "security_group_ids",
        "vpc_security_group_ids",
        "source_security_group_id",
        "referenced_security_group_id",
    ),
    ("aws_default_security_group", "vpc_id"),
    ("default_security_group_id",),
    "default security group",
)
GATEWAY = Kind(
    "igw-",
    ("aws_internet_gateway", "aws_vpn_gateway"),
    "data.aws_internet_gateway",
    ("gateway_id", "internet_gateway_id", "vpn_gateway_id"),
)
EGRESS_GATEWAY = Kind("eigw-", ("aws_egress_only_internet_gateway",))
NAT = Kind("nat-", ("aws_nat_gateway",), "data.aws_nat_gateway", ("nat_gateway_id",))
ADDRESS = Kind("eipalloc-", ("aws_eip",), "data.aws_eip", ("allocation_id",), own_ids=("id", "allocation_id"))
ENDPOINT = Kind("vpce-", ("aws_vpc_endpoint",), "data.aws_vpc_endpoint", ("vpc_endpoint_id",))
PREFIX_LIST = Kind("pl-", ("aws_vpc_endpoint", "aws_ec2_managed_prefix_list"), own_ids=("id", "prefix_list_id"))
DHCP = Kind("dopt-", ("aws_vpc_dhcp_options", "aws_default_vpc_dhcp_options"), "data.aws_vpc_dhcp_options")

ALL = (VPC, SUBNET, TABLE, ACL, GROUP, GATEWAY, EGRESS_GATEWAY, NAT, ADDRESS, ENDPOINT, PREFIX_LIST, DHCP)
CLUSTERS = ("aws_eks_cluster", "data.aws_eks_cluster")
_ACTIVE_TEMPLATE = re.compile(r"AWS::EC2::|Custom|AWS::CloudFormation::Stack|Transform|::MODULE|ImportValue")


def key_of(resource: Resource) -> str:
    return resource.identifier("id") or resource.address


def is_made(resource: Resource) -> bool:
    """Whether the plan makes it, and does not merely read or adopt it."""
    return resource.is_new and not resource.is_data and not resource.type.startswith("aws_default_")


def is_inert(resource: Resource) -> bool:
    """Whether it is a CloudFormation stack whose template has nothing to do with a network."""
    template = resource.identifier("template_body")
    return bool(template) and not _ACTIVE_TEMPLATE.search(template)


def cluster_group_of(cluster: Resource) -> str:
    """The key of the security group that EKS makes for it."""
    known = cluster["vpc_config"]["cluster_security_group_id"].unmarked().text()
    return known if isinstance(known, str) and known else f"the cluster security group of {cluster.address}"
