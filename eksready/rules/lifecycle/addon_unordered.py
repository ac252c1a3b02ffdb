from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import installations, releases
from eksready.analysis.placement import START_UP_GRACE, place
from eksready.analysis.workloads import deployments_of, likely_deployments
from eksready.catalogue import traits_of
from eksready.model.changes import creates, follows
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile, NodeGroup
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.installations import Installation, Workload
from eksready.model.releases import Release
from eksready.model.unknown import Unknown, known_or
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-unordered"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.with_known_pods(cluster):
        change = addon.change
        if change is None or not creates(change):
            continue
        races = [*_compute(cluster, addon), *_prerequisites(cluster, addon), *_identities(cluster, addon)]
        if not races:
            continue
        awaited = [address for address, _ in races]
        if change.hidden_edges:
            reason = f"it should follow {', '.join(awaited)}, and may do so only through a local"
            yield NotChecked(NAME, addon.address, reason)
            continue
        yield Finding(
            NAME,
            Severity.WARNING,
            addon.address,
            f"{addon.name} may be created before what it needs.",
            tuple(f"it does not wait for {address}: {why}" for address, why in races),
            fixes.order(awaited, [addon.address]),
        )


def _races(addon: Installation, other: NodeGroup | FargateProfile | Installation) -> bool:
    """The opposite order is ordering-deadlock's."""
    ordered = follows(addon.change, other.address) or follows(other.change, addon.address)
    return creates(other.change) and not ordered


def _compute(cluster: Cluster, addon: Installation) -> Iterator[tuple[str, str]]:
    # Where neither its pods nor its edges are known, there is nothing to add to addon-unschedulable's "not checked".
    deployments = deployments_of(addon)
    if isinstance(deployments, Unknown):
        if addon.change and addon.change.hidden_edges:
            return
        deployments = likely_deployments(addon)
    profiles = (place(cluster, each.pod).profile for each in deployments if cluster.fargate_profiles)
    if taken := {each.address: each for each in profiles if each}:
        earlier = tuple(x for x in cluster.fargate_profiles if not _races(addon, x))
        if all(place(replace(cluster, fargate_profiles=earlier), each.pod).profile for each in deployments):
            return
        why = "pods that are older than their Fargate profile stay Pending"
        yield from ((address, why) for address, profile in taken.items() if _races(addon, profile))
    elif deployments and creates(cluster.change) and not cluster.node_pools:
        groups = [each for each in cluster.node_groups if each.spec.desired_size != 0]
        if not any(follows(addon.change, each.address) for each in groups):
            why = _without_nodes(addon, deployments)
            yield from ((x.address, why) for x in groups if why and _races(addon, x))


def _without_nodes(addon: Installation, deployments: tuple[Workload, ...]) -> str:
    """The harm in starting before the nodes. Empty if there is none."""
    if not isinstance(addon, Release):
        return "its timeout runs while there is no node"
    timeout = known_or(addon.spec.timeout, START_UP_GRACE)
    if not releases.awaits(addon, deployments) or timeout >= START_UP_GRACE:
        return ""
    return f"Helm's wait of {timeout.total_seconds():.0f} s runs while there is no node, and a group can take longer"


def _prerequisites(cluster: Cluster, addon: Installation) -> Iterator[tuple[str, str]]:
    # Not the Pod Identity agent: pods keep asking for credentials until it is there.
    for name in traits_of(addon).prerequisites:
        if (needed := cluster.addon(name)) and _races(addon, needed):
            yield needed.address, f"it cannot be installed until {name} is running"


def _identities(cluster: Cluster, addon: Installation) -> Iterator[tuple[str, str]]:
    # An association takes a second, so it wins a race against nodes.
    after_nodes = any(creates(x.change) and follows(addon.change, x.address) for x in cluster.node_groups)
    for grant in addon.spec.grants or ():
        # It wins one against Helm too, which has a chart to fetch first, unless it waits for the nodes.
        is_held_up = any(follows(grant.change, x.address) for x in cluster.node_groups)
        late = follows(grant.change, addon.address) or (
            not after_nodes and (is_held_up or not isinstance(addon, Release))
        )
        if creates(grant.change) and not follows(addon.change, grant.address) and late:
            yield grant.address, "a pod gets its credentials only if the association is older than the pod"


RULE = Rule(
    NAME,
    "An add-on or a Helm release does not wait for its compute, its prerequisite or its identity.",
    "Terraform creates resources side by side unless one depends on the other. That often works, and it fails when "
    "the add-on gets there first. Its timeout then runs while there is no node, or its pods are created before their "
    "Fargate profile or their credentials, or EKS refuses it because a prerequisite is missing. This is a warning.\n\n"
    "A Helm release that does not wait for the nodes is reported only if Helm waits for its pods, with a timeout of "
    "less than 15 minutes.",
    check,
    concern=Concern.CHANGE,
    question="order",
)
