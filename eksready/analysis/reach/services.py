"""The path to an AWS service: through a VPC endpoint where its name or route leads to one, and else out of the VPC."""

from collections.abc import Mapping
from dataclasses import replace

from eksready.analysis import commands
from eksready.analysis.answers import Answer, Barrier, all_of, any_of, doubted, one_of
from eksready.analysis.logic import every
from eksready.analysis.reach import changes, names, proxies, routes, shared_endpoints
from eksready.analysis.reach.endpoint_policies import permits
from eksready.analysis.reach.inside import between
from eksready.analysis.reach.matching import equals, share
from eksready.analysis.reach.sites import HTTPS, Outside, Site, doubt_about, remembered, sites
from eksready.model.fixes import Alternatives, Fix, together
from eksready.model.topology import Attachment, Endpoint, Named, Sight
from eksready.model.unknown import Maybe, Unknown, known_or


@remembered
def to_services(site: Site, services: tuple[str, ...], rest: str = "", *, is_extra: bool = False) -> tuple[Answer, ...]:
    """What is not a yes. The services that fail for want of one way out share a barrier.

    ``rest`` is what else a network with no way out would need. With ``is_extra``, other services are reached.
    """
    found: list[Answer] = []
    lacking: list[tuple[str, Barrier]] = []
    unused: dict[str, Endpoint] = {}
    for service in services:
        ways, idle = _endpoints_for(site, service)
        if ways:
            found.append(_by_endpoints(site, service, ways))
        elif isinstance(answer := _without_endpoint(site, service), Barrier):
            lacking.append((service, answer))
            unused.update((service, each) for each in idle)
        else:
            found.append(answer)
    if lacking:
        found.append(_with_endpoints_named(site, lacking, unused, rest, is_extra or len(lacking) < len(services)))
    return tuple(proxies.allowing_for(site, each) for each in found if each is not True)


def _by_endpoints(site: Site, service: str, ways: list[tuple[Endpoint, Maybe[bool]]]) -> Answer:
    answers = [all_of((_through(site, each, service), permits(site.survey, each, service))) for each, _ in ways]
    if any(is_used is True for _, is_used in ways):
        return any_of(answers)
    return one_of((*answers, _without_endpoint(site, service)), f"the way to {service} is not known")


def _endpoints_for(site: Site, service: str) -> tuple[list[tuple[Endpoint, Maybe[bool]]], list[Endpoint]]:
    """Those that the site's traffic takes or may take, and those of its VPC that it passes by."""
    by_vpc, vpc = site.network.endpoints_by_vpc, site.subnet.vpc
    ways: list[tuple[Endpoint, Maybe[bool]]] = []
    idle = []
    for each in {x.key: x for key in (*vpc.keys, "") for x in by_vpc.get(key, ())}.values():
        if equals(each.service, service) is False:
            continue
        is_used = every((equals(each.service, service), _is_in(each.vpc, vpc), _is_taken(site, each)))
        if is_used is False:
            idle.append(each)
        else:
            ways.append((each, is_used))
    return ways, idle


def _is_in(one: Named, other: Named) -> Maybe[bool]:
    """An argument that takes one part and can name only one, names that one."""
    is_same = len(one.keys) == 1 and one.keys == other.keys and not one.unseen and not other.unseen
    return is_same or share(one, other)


def _is_taken(site: Site, endpoint: Endpoint) -> Maybe[bool]:
    if endpoint.state.lower() != "available":
        return endpoint.state.lower().startswith("pending") and Unknown(f"{endpoint.name} is not ready yet")
    if isinstance(endpoint.is_gateway, Unknown):
        return endpoint.is_gateway
    if endpoint.sight is Sight.PART:
        return Unknown(f"{endpoint.name} is not fully described")
    if endpoint.is_gateway:
        return share(endpoint.tables, site.subnet.table)
    if endpoint.private_dns is True and not names.has_private_names(site):
        return Unknown(f"the service's name may not lead to {endpoint.name}")
    return endpoint.private_dns


def _through(site: Site, endpoint: Endpoint, service: str) -> Answer:
    if isinstance(endpoint.is_gateway, Unknown):
        return endpoint.is_gateway
    if endpoint.is_gateway:
        return routes.leaving(site, Outside(service, service))
    doubt = doubt_about(endpoint.sight, endpoint.name)
    if endpoint.sight is Sight.PART:
        return Unknown(doubt)
    if endpoint.subnets == Named():
        cause = f"the {service} endpoint {endpoint.name} is in no subnet"
        return Barrier(cause, changes.place_endpoint(site, endpoint), doubt)
    ends = sites(f"the {service} endpoint {endpoint.name}", site.survey, Attachment(endpoint.subnets, endpoint.groups))
    return doubted(any_of(between(site, each, HTTPS) for each in ends), doubt)


@remembered
def _way_out(site: Site, service: str) -> Answer:
    """Only S3 has a prefix list and a gateway endpoint, so the way is the same for all other services."""
    peer = Outside("AWS's public addresses", service)
    return shared_endpoints.allowing_for(site, peer, routes.way_out(site, peer))


def _without_endpoint(site: Site, service: str) -> Answer:
    """It is a barrier only if no endpoint can have been missed."""
    answer = _way_out(site, service if service == "s3" else "")
    if not isinstance(answer, Barrier):
        return answer
    if isinstance(site.network.endpoints, Unknown):
        return site.network.endpoints
    if isinstance(vpc := site.vpc, Unknown):
        return vpc
    if vpc.sight is Sight.PART:
        return Unknown(f"the endpoints of {vpc.name} are not described here")
    if resolver := names.own_resolver(vpc):
        return Unknown(resolver)
    near = (known_or(each.service, "") for each in site.network.endpoints_by_vpc.get(vpc.key, ()))
    if any("-fips" in each and each.replace("-fips", "") == service for each in near):
        return Unknown(f"{vpc.name} has a FIPS endpoint for {service}, which serves a client that is set to use it")
    if site.subnet.ipv6 is not None and routes.way_out(replace(site, version=6), Outside(service, service, 6)) is True:
        answer = doubted(answer, "IPv6 has a way out, which serves a client that is set to use dual-stack names")
    return doubted(answer, doubt_about(vpc.sight, vpc.name))


def _with_endpoints_named(
    site: Site, lacking: list[tuple[str, Barrier]], unused: Mapping[str, Endpoint], rest: str, is_private: bool
) -> Barrier:
    """``is_private`` says that other services are reached, so that the network is meant to have no way out."""
    barrier = min((each for _, each in lacking), key=lambda each: bool(each.doubt))
    missing = [service for service, _ in lacking if service not in unused]
    clauses = [f"the VPC has no endpoint for {', '.join(missing)}"] if missing else []
    clauses += [f"the {service} endpoint {each.name} {_why_unused(each)}" for service, each in unused.items()]
    fixes: list[Fix] = [changes.use_endpoint(site, each) for each in unused.values()]
    fixes += [changes.add_endpoints(site, missing)] if missing else []
    by_endpoints = together(fixes)
    in_words = commands.in_words(by_endpoints) + (f", with {rest}" if rest else "")
    fix: Fix = by_endpoints if is_private else Alternatives((barrier.fix, in_words))
    # A gateway endpoint leads to S3's public addresses, so a group or an ACL that closes those closes it too.
    if "s3" in missing and isinstance(routes.leaving(site, Outside("s3", "s3")), Barrier) and not is_private:
        fix = barrier.fix
    return replace(barrier, cause=f"{barrier.cause}, and {' and '.join(clauses)}", fix=fix, hop=barrier.cause)


def _why_unused(endpoint: Endpoint) -> str:
    if endpoint.state.lower() != "available":
        return f"is {endpoint.state}"
    return "is not in that subnet's route table" if endpoint.is_gateway is True else "has private DNS turned off"
