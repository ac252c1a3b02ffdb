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


def unread(cluster: Cluster, pools_refused: str) -> tuple[Unread, ...]:
    """Collects the unknown values that Kubernetes left. ``pools_refused`` is why node pools were not read."""
    webhooks = () if cluster.webhooks is None or isinstance(cluster.webhooks, Unknown) else cluster.webhooks
    parts: list[tuple[str, object]] = [
        ("nodes", cluster.nodes),
        *(("workloads", addon.state.workloads) for addon in cluster.addons if addon.state),
        ("workloads", cluster.system),
        ("workloads", cluster.self_installed),
        ("node pools", Unknown(pools_refused) if pools_refused else None),
        ("node claims", cluster.start_ups.claims if cluster.start_ups else None),
        ("disruption budgets", cluster.budgets),
        ("webhooks", cluster.webhooks),
        *(("webhooks", each.endpoints) for each in webhooks),
        ("events", cluster.addresses.refused if cluster.addresses else None),
    ]
    return tuple(dict.fromkeys(Unread(what, value.reason) for what, value in parts if isinstance(value, Unknown)))
