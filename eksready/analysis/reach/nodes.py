"""All that a new node in one subnet has to reach before it is Ready: DNS, the API server, EC2 and images."""

from collections.abc import Iterable
from dataclasses import replace

from eksready.analysis.answers import Answer, Barrier, all_of, one_of
from eksready.analysis.reach import names
from eksready.analysis.reach.api import to_api
from eksready.analysis.reach.services import to_services
from eksready.analysis.reach.sites import Site, remembered
from eksready.model.cluster import Cluster
from eksready.model.fixes import Alternatives
from eksready.model.installations import Identity, Installation
from eksready.model.topology import ApiEndpoint
from eksready.model.unknown import Maybe, Unknown

_IMAGES = ("ecr.api", "ecr.dkr", "s3")
"""ECR keeps the layers in S3."""
_CREDENTIALS = {Identity.IRSA: "sts", Identity.POD_IDENTITY: "eks-auth"}


def of_node(cluster: Cluster, site: Site, *, asks_ec2: bool = True) -> tuple[Answer, ...]:
    """What is not a yes. A node that ``asks_ec2`` learns its name in that way."""
    # Without EKS's own add-ons, every image may come from another registry.
    pulls = cluster.addons or cluster.spec.bootstraps_addons is not False
    needed = (*["ec2"] * asks_ec2, *(_IMAGES if pulls else ()))
    identities = frozenset([each.spec.identity for each in cluster.addons])
    return _of_node(site, cluster.endpoint, cluster.spec.ip_family == "ipv6", needed, identities)


@remembered
def _of_node(
    site: Site,
    endpoint: ApiEndpoint | None,
    dual_stack: bool,
    needed: tuple[str, ...],
    identities: frozenset[Maybe[Identity]],
) -> tuple[Answer, ...]:
    api = to_api(site, endpoint, dual_stack) if endpoint else Unknown("the cluster is elsewhere")
    is_public_only = endpoint is not None and endpoint.is_private is False
    later = sorted(service for identity, service in _CREDENTIALS.items() if identity in identities)
    rest = [f"one for {' and one for '.join(later)}"] * bool(later) + ["the private endpoint"] * is_public_only
    services = to_services(site, needed, " and ".join(rest))
    found = _with_public_endpoint(api, services) if is_public_only and isinstance(api, Barrier) else (api, *services)
    return tuple(each for each in (names.resolves(site), *found) if each is not True)


def _with_public_endpoint(api: Barrier, services: tuple[Answer, ...]) -> tuple[Answer, ...]:
    """A hop that closes the way to the services too is told once."""
    same = next((x for x in services if isinstance(x, Barrier) and api.cause in (x.hop, x.cause)), api)
    told = replace(same, cause=f"the endpoint is public only, and {same.cause}", doubt=api.doubt)
    # Endpoints for the services alone would not open the way to the API server.
    told = told if isinstance(same.fix, Alternatives) else replace(told, fix=api.fix)
    return (told, *(each for each in services if each is not same))


def images(site: Site) -> tuple[Answer, ...]:
    return to_services(site, _IMAGES)


def images_from_any(ends: Iterable[Site]) -> Answer:
    """Unknown unless it is the same in each subnet."""
    return one_of((all_of(images(each)) for each in ends), "its subnets differ")


def credentials_of(installation: Installation) -> tuple[str, ...]:
    """The service that gives its pods their credentials, if they have a role of their own."""
    identity = installation.spec.identity
    return (_CREDENTIALS[identity],) if isinstance(identity, Identity) and identity in _CREDENTIALS else ()
