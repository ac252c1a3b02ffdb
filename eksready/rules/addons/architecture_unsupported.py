from collections.abc import Iterator

from eksready.analysis import groups, offers
from eksready.catalogue import offers as shipped
from eksready.model.changes import keeps
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "architecture-unsupported"

_USUAL = {"amd64", "arm64"}


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.unseen_compute or cluster.node_pools or cluster.fargate_profiles or cluster.spec.hybrid:
        return
    kubernetes = cluster.spec.version
    for addon in cluster.addons:
        offer = None if addon.applied or keeps(addon.change) else offers.of(addon, kubernetes)
        if offer is None:
            continue
        version = known_or(addon.spec.version, offer.defaults.get(known_or(kubernetes, ""), ""))
        told = offer if offer.architectures else shipped.offer(addon.name)
        built_for = set(told.architectures.get(version, ())) if told else set()
        # HyperPod's nodes are in no node group.
        if not told or not built_for or built_for >= _USUAL or "hyperpod" in told.compute_types.get(version, ()):
            continue
        have = {x.labels["kubernetes.io/arch"] for group in cluster.node_groups for x in groups.hosts_of(group)}
        if have and have.isdisjoint(built_for) and not any(isinstance(each, Unknown) for each in have):
            runs_on = ", ".join(sorted(built_for))
            yield Finding(
                NAME,
                Severity.WARNING,
                addon.address,
                f"{addon.name} {version} is built for none of the cluster's nodes.",
                (f"it is built for {runs_on}, and every node group is {' or '.join(sorted(map(str, have)))}",),
                f"add a node group of {runs_on} instances, or use a version that is built for these",
            )


RULE = Rule(
    NAME,
    "An add-on's version is built for none of the cluster's processor architectures.",
    "A few add-on versions have no arm64 image, so on Graviton nodes their pods never start, or crash. This is a "
    "warning. The rule applies only when node groups are all of the cluster's compute, and their instance types are "
    "known.",
    check,
    concern=Concern.ADDON,
)
