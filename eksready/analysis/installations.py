"""Which of a cluster's installations the rules judge, and what the self-managed ones supply."""

from eksready.analysis import services
from eksready.catalogue.system_software import SUPPLIES, Service
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.installations import Installation


def with_known_pods(cluster: Cluster) -> tuple[Installation, ...]:
    """The add-ons, and the self-managed networking that is seen to run. A chart's pods are not known from a plan."""
    networking = [each for each in cluster.self_managed if each.status and each.name in SUPPLIES]
    if not networking or services.left_to_auto_mode(cluster):
        return cluster.addons
    return (*cluster.addons, *networking)


def named(cluster: Cluster, name: str) -> Installation | None:
    """The one of that name among those whose pods are known."""
    return next((each for each in with_known_pods(cluster) if each.name == name), None)


def is_self_managed(cluster: Cluster, name: str) -> bool:
    return any(each.name == name for each in cluster.self_managed)


def has_self_managed_cni(cluster: Cluster) -> bool:
    return any(Service.CNI in SUPPLIES.get(each.name, ()) for each in cluster.self_managed)


def has_only_what_is_planned(cluster: Cluster) -> bool:
    """A cluster that the plan creates runs no other software, unless something in the plan may install any."""
    return creates(cluster.change) and not cluster.unseen_software
