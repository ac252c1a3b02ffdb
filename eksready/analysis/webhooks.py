"""Which webhook the API server's refusal names, and which would refuse a release's Services."""

import re

from eksready.frozen import frozen
from eksready.model.changes import keeps
from eksready.model.cluster import Cluster
from eksready.model.releases import Release
from eksready.model.unknown import Unknown, known_items
from eksready.model.webhooks import Webhook

_NAMED = re.compile(r'(?P<how>failed calling|admission) webhook \\?"(?P<name>[^"\\]+)\\?"')


@frozen
class Refusal:
    """A webhook that has stopped a request to the API server."""

    webhook: str
    denied: bool
    """It answered no. Otherwise it did not answer."""


def refusal_in(message: str) -> Refusal | None:
    match = _NAMED.search(message)
    return Refusal(match["name"], match["how"] == "admission") if match else None


def has_objects_to_send(release: Release) -> bool:
    """Helm is about to send its objects, or has not finished, or has failed."""
    is_planned = not release.applied and not keeps(release.change)
    return is_planned or (release.status is not None and not release.status.is_settled)


def refusing_services(cluster: Cluster, release: Release) -> list[Webhook]:
    """Those of other software that are asked about every new Service, and have nothing to answer them."""
    webhooks = known_items(cluster.seen.webhooks)
    silent = (
        x for x in webhooks if x.fails_closed and x.service and not isinstance(x.endpoints, Unknown) and not x.ready
    )
    return [
        each for each in silent if each.sees_services and each.release != release.id and has_objects_to_send(release)
    ]
