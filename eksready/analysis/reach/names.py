"""Whether names resolve in a VPC, and whether Amazon's resolver is the one that answers."""

from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.reach import changes
from eksready.analysis.reach.sites import Site
from eksready.model.fixes import together
from eksready.model.topology import Dhcp, Vpc
from eksready.model.unknown import Unknown


def resolves(site: Site) -> Answer:
    """EKS asks for DNS support, DNS hostnames and a domain name. Only the first is known to stop every node."""
    vpc = site.vpc
    if isinstance(vpc, Unknown):
        return vpc
    if isinstance(vpc.dhcp, Unknown):
        return vpc.dhcp
    if vpc.dhcp and vpc.dhcp.uses_amazon_dns is not True:
        return Unknown(f"{vpc.dhcp.name} names DNS servers of your own")
    if vpc.dns_support is False:
        cause = f"{vpc.name} has DNS support turned off, so no name resolves"
        off = ("enable_dns_support", *["enable_dns_hostnames"] * (vpc.dns_hostnames is False))
        return Barrier(cause, together(changes.turn_on(site.survey, vpc, each) for each in off))
    if vpc.dns_hostnames is False:
        return Barrier(
            f"{vpc.name} has DNS hostnames turned off, which EKS needs for nodes to register",
            changes.turn_on(site.survey, vpc, "enable_dns_hostnames"),
            "some nodes register without them",
        )
    if vpc.dhcp and vpc.dhcp.has_domain_name is False:
        return Barrier(
            f"the DHCP options {vpc.dhcp.name} have no domain name, so a node may not find its own DNS name",
            changes.name_domain(site.survey, vpc.dhcp),
            "newer images ask EC2 for that name",
        )
    return next((each for each in (vpc.dns_support, vpc.dns_hostnames) if isinstance(each, Unknown)), True)


def own_resolver(vpc: Vpc) -> str:
    """What may answer for AWS's names in place of Amazon's resolver. Empty if nothing is seen to."""
    if isinstance(vpc.dhcp, Unknown):
        return vpc.dhcp.reason
    if isinstance(vpc.dhcp, Dhcp) and vpc.dhcp.uses_amazon_dns is not True:
        return f"{vpc.dhcp.name} names DNS servers of your own"
    return f"{vpc.own_names} may resolve AWS's names" if vpc.own_names else ""


def has_private_names(site: Site) -> bool:
    """Whether the name of an endpoint with private DNS surely leads to that endpoint."""
    vpc = site.vpc
    return not isinstance(vpc, Unknown) and vpc.dns_support is vpc.dns_hostnames is True and not own_resolver(vpc)
