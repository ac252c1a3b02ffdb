"""What was not read from Kubernetes, because it refused or because the user said to leave it alone."""

from functools import cached_property

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import Kubernetes, KubernetesError
from eksready.model.cluster import LEFT_ALONE, Cluster, Unread
from eksready.model.unknown import Unknown


class AwsOnlyConnection(Connection):
    """A connection that never calls Kubernetes."""

    @cached_property
    def kubernetes(self) -> Kubernetes:
        raise KubernetesError(LEFT_ALONE)


def unread(cluster: Cluster) -> tuple[Unread, ...]:
    """Collects the unknown values that Kubernetes left."""
    webhooks = (
        () if cluster.seen.webhooks is None or isinstance(cluster.seen.webhooks, Unknown) else cluster.seen.webhooks
    )
    parts: list[tuple[str, object]] = [
        ("nodes", cluster.seen.nodes),
        *(("workloads", addon.status.workloads) for addon in cluster.installations if addon.status),
        ("workloads", cluster.seen.system),
        ("workloads", Unknown(cluster.seen.search_failure) if cluster.seen.search_failure else None),
        *((each.what, Unknown(each.reason)) for each in cluster.seen.unread),
        ("node claims", cluster.seen.start_ups.claims if cluster.seen.start_ups else None),
        ("disruption budgets", cluster.seen.budgets),
        ("webhooks", cluster.seen.webhooks),
        *(("webhooks", each.endpoints) for each in webhooks),
        ("events", cluster.seen.addresses.refused if cluster.seen.addresses else None),
    ]
    return tuple(dict.fromkeys(Unread(what, value.reason) for what, value in parts if isinstance(value, Unknown)))
