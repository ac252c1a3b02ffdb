"""What else is worth reading of a live cluster, given what has been read. A healthy cluster gives almost no leads."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from eksready.analysis import budgets, groups, health, installations, ordering, release_health, stuck_nodes, webhooks
from eksready.analysis.restart import leads as pod_leads
from eksready.analysis.trust import leads as trust_leads
from eksready.catalogue import traits_of
from eksready.catalogue.system_software import Service
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.iam import Role
from eksready.model.installations import Installation, InstallationStatus, Pod
from eksready.model.releases import ReleaseStatus
from eksready.model.scope import PATHS, Part, Scope, Topic
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown, known_items, known_or

# Every node has the uninitialized taint for a moment, which is no reason to ask IAM.
_A_MOMENT = timedelta(seconds=5)
_A_WHILE = timedelta(seconds=20)
_SLOW_START = timedelta(seconds=15)
_SLOW_INSTALL = timedelta(seconds=30)


def worth_reading(cluster: Cluster) -> frozenset[Part]:
    """The parts that could explain a symptom, and have not been read. Reading them may turn up more."""
    read = Scope(parts=cluster.seen.parts)
    leads = [*_about_prerequisites(cluster, read), *_about_pods(cluster), *_about_nodes(cluster)]
    leads += _about_releases(cluster)
    if _paths_may_be_closed(cluster):
        leads += PATHS
    leads += trust_leads.about_pods(cluster)
    leads += trust_leads.about_nodes(cluster, is_wary={*leads, *read.parts} >= PATHS)
    if cluster.seen.is_whole:
        leads += _for_a_diagnosis(cluster)
        leads += pod_leads.to_look_ahead(cluster)
    elif (
        cluster.network
        and not read.has(Topic.SYSTEM_SOFTWARE)
        and any(map(_has_paths, (*cluster.addons, *cluster.releases)))
    ):
        leads.append(Part(Topic.CNI))
    return frozenset(each for each in leads if not read.has(*each))


def to_confirm(addons: Iterable[Installation]) -> frozenset[Part]:
    """What to read before these are called healthy. A port that is closed to the control plane gives no lead."""
    is_called = any(workload.ports != () for each in addons for workload in traits_of(each).workloads)
    return PATHS if is_called else frozenset()


def _has_paths(addon: Installation) -> bool:
    """Whether the ways to its pods, or from them, are judged. Those depend on the CNI."""
    traits = traits_of(addon)
    return addon.name == Service.DNS or bool(traits.calls or traits.service_account or to_confirm([addon]))


def _about_prerequisites(cluster: Cluster, read: Scope) -> Iterator[Part]:
    unsure = (x for x in cluster.releases if not (x.applied and x.status and health.is_healthy(x.status)))
    for addon in (*cluster.addons, *unsure):
        needed = ordering.prerequisites(cluster, addon)
        for name in (*needed, *addon.spec.after):
            if cluster.addon(name) or any(each.name == name for each in cluster.releases):
                continue
            yield Part(Topic.ADDON, name)
            if read.has(Topic.ADDON, name):
                yield Part(Topic.SELF_MANAGED if name in needed else Topic.RELEASE, name)


def _about_releases(cluster: Cluster) -> Iterator[Part]:
    known = {each.id for each in cluster.releases}
    for release in cluster.releases:
        status = release.status
        if not release.applied or (status and status.phase == "failed"):
            yield Part(Topic.WEBHOOKS)
            owners = {each.release for each in webhooks.refusing_services(cluster, release)}
            yield from (Part(Topic.RELEASE, each) for each in owners - known if each)
        if status and (not status.is_settled or health.unhealthy_workloads(status)):
            yield Part(Topic.RELEASE_OBJECTS, release.id)
        if release_health.crashing_without_vpc(release):
            yield from (Part(Topic.METADATA, group.name) for group in cluster.node_groups)


def _about_pods(cluster: Cluster) -> Iterator[Part]:
    drivers, system = stuck_nodes.awaiting_drivers(cluster), cluster.seen.system
    yield from (Part(Topic.ADDON, name) for name in drivers if not cluster.addon(name))
    for each in installations.with_known_pods(cluster):
        for workload in each.seen_workloads:
            if not workload.healthy or each.name in drivers:
                yield Part(Topic.PODS, str(workload))
            if not workload.healthy and any(map(health.is_failing, workload.pods)):
                yield Part(Topic.POD_IDENTITIES)
            if not workload.healthy and any(map(_is_slow_to_start, workload.pods)):
                yield Part(Topic.ADDRESSES)
    for found in system.workloads.values() if isinstance(system, SystemSoftware) else ():
        yield from (Part(Topic.PODS, str(workload)) for workload in found if not workload.healthy)


def _is_slow_to_start(pod: Pod) -> bool:
    return pod.waiting == "ContainerCreating" and pod.age > _SLOW_START


def _about_nodes(cluster: Cluster) -> Iterator[Part]:
    nodes, grace = known_or(cluster.seen.nodes, ()), stuck_nodes.grace(cluster)
    if not nodes and not cluster.unseen_compute:
        yield Part(Topic.OTHER_COMPUTE)
    for group in cluster.node_groups:
        if group.spec.desired_size != 0 and not any(groups.owns(group, node) for node in nodes):
            yield Part(Topic.NODE_PATH, group.name)
        if group.lagging_instances(cluster.seen.nodes):
            yield Part(Topic.STRAGGLERS, group.name)
    slow = [node for node in nodes if stuck_nodes.has_taint(node) and node.age > min(_A_MOMENT, grace)]
    if not slow:
        return
    yield Part(Topic.CLUSTER_ROLE)
    if any(node.age > grace for node in slow):
        yield Part(Topic.NETWORK)  # Whether a replacement could join.
    if any(map(stuck_nodes.pool_of, slow)):
        yield Part(Topic.NODE_CLAIMS)
    # IAM's simulator can be wrong about a policy with conditions, so it is asked only to explain what can be seen.
    oldest = max(node.age for node in slow)
    none_starts = oldest > min(_A_WHILE, grace) and not any(
        x.age < oldest and stuck_nodes.was_initialized(x) for x in nodes
    )
    if none_starts and isinstance(cluster.spec.role, Role) and not stuck_nodes.missing_actions(cluster):
        yield Part(Topic.ROLE_SIMULATION)


def _paths_may_be_closed(cluster: Cluster) -> bool:
    """An add-on is about to be created, or something is wrong that a missing route or a closed port would explain."""
    if any(addon.status is None and not addon.applied for addon in (*cluster.addons, *cluster.releases)):
        return True
    return any(_lacks_nodes(cluster, each) for each in cluster.node_groups) or any(
        _is_held_up(each.status) for each in cluster.installations if each.status
    )


def _lacks_nodes(cluster: Cluster, group: NodeGroup) -> bool:
    status, nodes = group.status, cluster.seen.nodes
    if status is None or status.deleting:
        return False
    if isinstance(nodes, Unknown):
        return status.phase != "ACTIVE" or not group.managed
    is_short = len(groups.nodes_of(cluster, group)) < known_or(group.spec.desired_size, 0)
    return is_short or bool(group.lagging_instances(nodes))


def _is_held_up(status: InstallationStatus) -> bool:
    if isinstance(status, ReleaseStatus):
        if status.phase == "failed":
            return True
    elif status.phase in ("CREATING", "UPDATING"):
        if status.issues or status.unchanged_for > _SLOW_INSTALL:
            return True
    elif status.phase not in ("ACTIVE", "DELETING"):
        return True
    return any(
        "failed calling webhook" in workload.refusal
        or any(
            health.is_failing(x) or (x.node and not x.ready and x.unchanged_for > _SLOW_INSTALL) for x in workload.pods
        )
        for workload in health.unhealthy_workloads(status)
    )


def _for_a_diagnosis(cluster: Cluster) -> Iterator[Part]:
    seen, judged = cluster.seen, installations.with_known_pods(cluster)
    for each in judged:
        if each.name == Service.DNS and each.status and health.unhealthy_workloads(each.status):
            yield Part(Topic.COREFILE)
    tight = known_items(seen.budgets)
    unread = [x for x in cluster.node_groups if x.managed and Part(Topic.LAST_ROLLOUT, x.name) not in seen.parts]
    blockages = budgets.at_next_update(cluster, tight) if tight and unread else ()
    blocked = {x.pod.node for each in blockages for x in each.pods}
    for group in unread:
        if blocked and any(node.name in blocked for node in groups.nodes_of(cluster, group)):
            yield Part(Topic.LAST_ROLLOUT, group.name)
