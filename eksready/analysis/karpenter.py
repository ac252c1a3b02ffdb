"""What a Karpenter that has yet to be installed needs before it can launch a node."""

from dataclasses import replace

from eksready.analysis import releases
from eksready.catalogue.system_software import KARPENTER, Service
from eksready.model.addons import Addon
from eksready.model.changes import creates, follows
from eksready.model.cluster import Cluster
from eksready.model.installations import Installation
from eksready.model.pools import KARPENTER_NODES, OF_KARPENTER
from eksready.model.releases import Release

# Before this version, the chart's own default was the node's resolver.
_USES_CLUSTER_DNS = "0.34.0"


def planned(cluster: Cluster) -> Release | None:
    """Its release, in a cluster that does not exist yet. One that exists may have its nodes already."""
    if cluster.status or not cluster.self_managed or (cluster.change and not creates(cluster.change)):
        return None
    return next((each for each in cluster.releases if each.name == KARPENTER), None)


def is_counted_on(cluster: Cluster) -> bool:
    return cluster.unseen_compute == KARPENTER_NODES or any(each.name == OF_KARPENTER for each in cluster.node_pools)


def left_out(cluster: Cluster) -> Cluster:
    """The cluster without the nodes that Karpenter would launch."""
    unseen = "" if cluster.unseen_compute == KARPENTER_NODES else cluster.unseen_compute
    pools = tuple(each for each in cluster.node_pools if each.name != OF_KARPENTER)
    return replace(cluster, unseen_compute=unseen, node_pools=pools)


def held_up_by(cluster: Cluster, installation: Installation) -> tuple[str, ...]:
    """The addresses of its release, or else of all that may give it a pool, if they wait for this installation."""
    release = planned(cluster) if cluster.unseen_compute == KARPENTER_NODES else None
    if release is None or release.address == installation.address:
        return ()
    if follows(release.change, installation.address):
        return (release.address,)
    makers = [each for each in cluster.installers if each.has_pool or not each.software]
    return tuple(x.address for x in makers) if all(installation.address in x.waits_for for x in makers) else ()


def has_pool(cluster: Cluster) -> bool:
    """Whether a plan is seen to give it one. What that pool's nodes take is not read."""
    return cluster.unseen_compute == KARPENTER_NODES and any(each.has_pool for each in cluster.installers)


def needs_cluster_dns(release: Release) -> bool:
    """It calls EC2 as it starts, and exits if it cannot."""
    policy, on_host = (releases.value(release, (key,)) for key in ("dnsPolicy", "hostNetwork"))
    if policy is None and releases.is_before(release, _USES_CLUSTER_DNS):
        return False
    return policy == "ClusterFirstWithHostNet" or (policy in (None, "ClusterFirst") and on_host in (None, False))


def dns_of(cluster: Cluster) -> Installation | None:
    """The add-on, or else what stands for the copy that EKS installs by itself."""
    bundled = Addon(Service.DNS, "") if cluster.spec.bootstraps_addons is True else None
    return cluster.installation(Service.DNS) or bundled
