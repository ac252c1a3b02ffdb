"""The path from a node to the cluster's API server, by its private endpoint or its public one."""

from dataclasses import replace
from functools import partial

from eksready.analysis import commands
from eksready.analysis.answers import Answer, Barrier, all_of, any_of, one_of
from eksready.analysis.commands import runnable
from eksready.analysis.reach import names, proxies
from eksready.analysis.reach.inside import across
from eksready.analysis.reach.routes import way_out
from eksready.analysis.reach.sites import HTTPS, Outside, Site, holds, sites
from eksready.model.fixes import Alternatives, Fix
from eksready.model.topology import ApiEndpoint, NatGateway
from eksready.model.unknown import Unknown, known_or

CONTROL_PLANE = "the control plane"


def to_api(site: Site, endpoint: ApiEndpoint, dual_stack: bool = False) -> Answer:
    """The endpoint of an IPv6 cluster has both kinds of address."""
    ends = (site, replace(site, version=6)) if dual_stack else (site,)
    return proxies.allowing_for(site, any_of(_by_name(each, endpoint) for each in ends))


def _by_name(site: Site, endpoint: ApiEndpoint) -> Answer:
    """Inside the VPC, its name leads to the private endpoint if there is one, even where that is closed."""
    if endpoint.is_private is False:
        return _public(site, endpoint)
    if endpoint.is_private is True and names.has_private_names(site):
        return _private(site, endpoint)
    if endpoint.is_public is False:
        return all_of((_private(site, endpoint), Unknown("the private endpoint's name may not resolve")))
    return one_of((_private(site, endpoint), _public(site, endpoint)), "which endpoint the nodes use is not known")


def _private(site: Site, endpoint: ApiEndpoint) -> Answer:
    ends = sites(CONTROL_PLANE, site.survey, endpoint.attachment, site.version)
    return across([site], ends, HTTPS)


def _public(site: Site, endpoint: ApiEndpoint) -> Answer:
    peer = Outside("the cluster's public endpoint", version=site.version)
    return way_out(site, peer, partial(_admitted, site, endpoint))


def _update(site: Site, endpoint: ApiEndpoint, advice: str, **settings: object) -> Fix:
    if not endpoint.cluster:
        return advice
    words = ("update-cluster-config", "--name", endpoint.cluster, "--resources-vpc-config", commands.as_json(settings))
    return runnable(advice, "vpc_config of the aws_eks_cluster", commands.aws(site.survey.region, "eks", *words))


def _admitted(site: Site, endpoint: ApiEndpoint, nat: NatGateway | None) -> Answer:
    version = site.version
    if unknown := [each for each in endpoint.public_ranges if isinstance(each, Unknown)]:
        return unknown[0]
    ranges = [each for each in endpoint.public_ranges if not isinstance(each, Unknown) and each.version == version]
    if any(each.prefixlen == 0 for each in ranges):
        return True
    limit = f"public_access_cidrs ({', '.join(map(str, endpoint.public_ranges))})"
    private = "turn on the cluster's private endpoint (endpoint_private_access)"
    if nat is None:
        cause = f"{limit} is unlikely to hold a new node's own address"
        return Barrier(
            cause,
            _update(site, endpoint, private, endpointPrivateAccess=True),
            "that address is known only once the node runs",
        )
    addresses = known_or(nat.addresses, ())
    advice = f"add {', '.join(map(str, addresses)) or 'its address'} to public_access_cidrs"
    wider = [str(each) for each in (*endpoint.public_ranges, *addresses)]
    fix = Alternatives((private, _update(site, endpoint, advice, publicAccessCidrs=wider)))
    if nat.has_new_address:
        return Barrier(f"{limit} does not name the new address of {nat.name}", fix, "it is known only after apply")
    if not addresses:
        return Unknown(f"the address of {nat.name} is not known")
    if any(holds(wide, each) for wide in ranges for each in addresses):
        return True
    return Barrier(f"{limit} does not hold the address of {nat.name}", fix)
