"""Which of a cluster's installations the rules judge, and what the self-managed ones supply."""

from collections.abc import Container

from eksready.analysis import services
from eksready.catalogue.entries.charts import CONTROLLERS
from eksready.catalogue.system_software import CNIS, SUPPLIES
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.installations import Installation
from eksready.model.releases import Matter, Release


def with_known_pods(cluster: Cluster) -> tuple[Installation, ...]:
    """The add-ons, the Helm releases, and the self-managed networking that is seen to run."""
    releases = [each for each in cluster.releases if each.name not in SUPPLIES]
    networking = [each for each in cluster.self_managed if each.status and each.name in SUPPLIES]
    if not networking or services.left_to_auto_mode(cluster):
        return (*cluster.addons, *releases)
    return (*cluster.addons, *networking, *releases)


def other_controllers(cluster: Cluster) -> tuple[Installation, ...]:
    """Those that Helm did not install, and that were found by their Deployments. Only their roles are judged."""
    found = (each for each in cluster.self_managed if each.name in CONTROLLERS and not isinstance(each, Release))
    return tuple(each for each in found if each.status and cluster.seen.looks_ahead)


def at_stake(cluster: Cluster, matter: Matter) -> tuple[Installation, ...]:
    """The installations that a rule about this matter judges. A release that a plan leaves alone works as it did."""
    found = with_known_pods(cluster)
    return tuple(each for each in found if not (isinstance(each, Release) and matter in each.untouched))


def named(cluster: Cluster, name: str) -> Installation | None:
    """The one of that name among those whose pods are known."""
    return next((each for each in with_known_pods(cluster) if each.name == name), None)


def is_self_managed(cluster: Cluster, name: str) -> bool:
    return any(each.name == name for each in cluster.self_managed)


def has_self_managed_cni(cluster: Cluster) -> bool:
    return any(each.name in CNIS for each in cluster.self_managed)


def doubt(cluster: Cluster, needy: str) -> str:
    """Why the resource at this address may get software that the plan does not name. Empty if it cannot.

    An installer that waits for the resource comes too late to help it.
    """
    timely = (each for each in cluster.installers if not each.software and needy not in each.waits_for)
    return next((f"{each.address} may supply it" for each in timely), "")


def has_only_what_is_planned(cluster: Cluster, needy: str) -> bool:
    return creates(cluster.change) and not doubt(cluster, needy)


def too_late(cluster: Cluster, software: Container[str], needy: str) -> tuple[str, ...]:
    """The addresses of the installers of this software in a new cluster, if every one waits for what needs it."""
    found = [each for each in cluster.installers if each.software in software]
    is_late = creates(cluster.change) and all(needy in each.waits_for for each in found)
    return tuple(each.address for each in found) if is_late else ()
