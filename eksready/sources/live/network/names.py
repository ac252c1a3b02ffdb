"""A VPC itself: whose it is, and how names are resolved in it."""

from collections.abc import Iterable
from ipaddress import ip_network

from eksready.clients.aws import Aws, if_allowed
from eksready.model.topology import Dhcp, Endpoint, Named, Sight, Vpc
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.network import firewalls, routing
from eksready.sources.live.network.listing import Listing, dns_attributes
from eksready.sources.live.replies import Reply

_NO_SUBNET = ""
_AMAZON_DNS = ("AmazonProvidedDNS", "169.254.169.253", "fd00:ec2::253")
_AWS_DOMAINS = ("amazonaws.com.", "amazonaws.com.cn.", "api.aws.")


def vpc_from(aws: Aws, listing: Listing, endpoints: Iterable[Endpoint], account: str, vpc: Reply) -> Vpc:
    key = vpc["VpcId"]
    support, hostnames = dns_attributes(aws, key)
    # Those who turn an endpoint's private DNS off often give it its name with a zone of their own.
    unnamed = any(each.is_gateway is False and each.private_dns is False for each in endpoints)
    zone = if_allowed(lambda: _own_zone(aws, key)) if unnamed else ""
    return Vpc(
        key,
        key,
        dns_support=support,
        dns_hostnames=hostnames,
        dhcp=_dhcp(listing.dhcp_options, vpc),
        own_names=f"a private hosted zone ({zone.reason})" if isinstance(zone, Unknown) else zone,
        sight=Sight.PART if _is_shared(listing, account, vpc) else Sight.WHOLE,
        main_table=routing.tables_by_subnet(listing.tables, key)(_NO_SUBNET),
        default_acl=firewalls.acls_by_subnet(listing.acls, key)(_NO_SUBNET),
        default_group=Named(tuple(each["GroupId"] for each in _default_groups(listing, key))),
        gateways=known_or(if_allowed(lambda: _gateways(aws, key)), ()) if _has_lost_its_way_out(listing, key) else (),
    )


def _has_lost_its_way_out(listing: Listing, vpc: str) -> bool:
    routes = (x for each in known_or(listing.tables, []) if each.get("VpcId") == vpc for x in each.get("Routes", ()))
    nats = (each for each in known_or(listing.nat_gateways, []) if each.get("VpcId") == vpc)
    has_nat = any(each.get("ConnectivityType", "public") == "public" for each in nats)
    leading_out = (x for x in routes if x.get("GatewayId", "").startswith("igw-") and x.get("State") != "blackhole")
    return has_nat and not any(leading_out)


def _gateways(aws: Aws, vpc: str) -> tuple[str, ...]:
    reply = aws.ec2.describe_internet_gateways(Filters=[{"Name": "attachment.vpc-id", "Values": [vpc]}])
    return tuple(each["InternetGatewayId"] for each in reply.get("InternetGateways", ()))


def _is_shared(listing: Listing, account: str, vpc: Reply) -> bool:
    """An account that a VPC is shared with sees neither its owner's endpoints nor its default security group."""
    if account and vpc.get("OwnerId"):
        return bool(vpc["OwnerId"] != account)
    return not _default_groups(listing, vpc["VpcId"])


def _default_groups(listing: Listing, vpc: str) -> list[Reply]:
    return [x for x in known_or(listing.groups, []) if (x.get("VpcId"), x.get("GroupName")) == (vpc, "default")]


def _dhcp(sets: Maybe[list[Reply]], vpc: Reply) -> Maybe[Dhcp] | None:
    name = vpc.get("DhcpOptionsId", "default")
    if name == "default":
        return None
    if isinstance(sets, Unknown):
        return sets
    found = next((each for each in sets if each["DhcpOptionsId"] == name), None)
    if found is None:
        return Unknown(f"the DHCP options {name} are not visible")
    options = {
        each["Key"]: [part.strip() for value in each.get("Values", ()) for part in value.get("Value", "").split(",")]
        for each in found.get("DhcpConfigurations", ())
    }
    blocks = {vpc["CidrBlock"], *(each["CidrBlock"] for each in vpc.get("CidrBlockAssociationSet", ()))}
    amazons = {*_AMAZON_DNS, *(str(ip_network(each, strict=False)[2]) for each in blocks)}
    servers, domain = options.get("domain-name-servers", []), " ".join(options.get("domain-name", ()))
    uses_amazon_dns = bool(servers) and amazons.issuperset(servers)
    if uses_amazon_dns and (domain == "ec2.internal" or domain.endswith(".compute.internal")):
        return None
    return Dhcp(name, bool(domain), uses_amazon_dns)


def _own_zone(aws: Aws, vpc: str) -> str:
    """One of the user's that holds names of AWS's."""
    client = aws.client("route53")
    more: dict[str, str] = {}
    while True:
        reply = client.list_hosted_zones_by_vpc(VPCId=vpc, VPCRegion=aws.region, **more)
        for zone in reply.get("HostedZoneSummaries", ()):
            if zone["Name"].endswith(_AWS_DOMAINS) and not zone.get("Owner", {}).get("OwningService"):
                return f"the private hosted zone {zone['Name'].rstrip('.')}"
        if not reply.get("NextToken"):
            return ""
        more = {"NextToken": reply["NextToken"]}
