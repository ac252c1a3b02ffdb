"""The configuration that lets an add-on's pods run. Synth writes it, fixes print it, and repairs apply it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from eksready.analysis import fargate
from eksready.analysis.fit import Barrier
from eksready.analysis.placement import Option, Outlook, Placement, place
from eksready.analysis.workloads import deployments_of
from eksready.catalogue import traits_of
from eksready.frozen import frozen
from eksready.model import configuration, manifests
from eksready.model.cluster import Cluster
from eksready.model.compute import ACCELERATORS, SYSTEM_LABEL
from eksready.model.installations import JOB, Installation, Workload
from eksready.model.releases import Release
from eksready.model.scheduling import PodSpec, Taint, Toleration
from eksready.model.unknown import Unknown, known_or


@frozen
class Choice:
    """The taints to tolerate. With none, ``refusal`` says why, unless taints are not the trouble."""

    taints: tuple[Taint, ...] = ()
    refusal: str = ""
    example: Option | None = None
    """With a refusal, a place that a person might choose: one without accelerators, and with the fewest taints."""


def choose_taints(cluster: Cluster, pod: PodSpec) -> Choice:
    """The exact taints of the system nodes, or of the only kind of node there is, when nothing takes the pod."""
    placement = place(cluster, pod, lasting=not cluster.status)
    # Nodes that are cordoned or down still count as a kind, and as the marked place: they are a fault to mend.
    suitable = [option for option in placement.options if option.host and not _is_unsuitable(option)]
    marked = [each for each in suitable if each.host and each.host.labels.get(SYSTEM_LABEL) == "true"]
    # Nodes that exist or are coming count before those that an autoscaler might add.
    kinds = marked or [each for each in suitable if each.offers < Outlook.ON_DEMAND] or suitable
    candidates = [each for each in kinds if _only_taints_or_size(each)]
    if not candidates or not _stranded(cluster, placement, marked):
        return Choice()
    roomy = [each for each in candidates if all(x.taint for x in each.fit.obstacles)]
    if not marked:
        example = min(
            roomy, key=lambda x: (_has_accelerator(x), "system" not in x.title, len(x.fit.obstacles)), default=None
        )
        if len({_taints_of(each) for each in kinds}) > 1:
            return Choice((), "the nodes have different taints, and none is marked as the place for add-ons", example)
        if any(_has_accelerator(each) for each in kinds):
            return Choice((), "the only nodes have accelerators, and none is marked as the place for add-ons", example)
    return Choice(
        tuple(sorted({obstacle.taint for each in roomy for obstacle in each.fit.obstacles if obstacle.taint}))
    )


def _stranded(cluster: Cluster, placement: Placement, marked: list[Option]) -> bool:
    if placement.outlook is Outlook.NOWHERE:
        # Stuck nodes are a fault to mend, not a reason to move the pods onto nodes that are kept for something else.
        return not any(option.awaits_cloud for option in placement.options)
    # In code, a group at zero cannot be counted on: its autoscaler has to run, and resolve names, on the system nodes.
    running = any(each.offers is Outlook.READY for each in marked)
    return not cluster.status and running and placement.outlook is Outlook.ON_DEMAND


def _is_unsuitable(option: Option) -> bool:
    return option.offers is Outlook.NOWHERE or any(x.barrier is Barrier.SELECTOR for x in option.fit.obstacles)


def _has_accelerator(option: Option) -> bool:
    """A pool's instance types may be open, and then only its taint tells."""
    return bool(option.host and option.host.accelerator) or any(x.key in ACCELERATORS for x in _taints_of(option))


def _only_taints_or_size(option: Option) -> bool:
    obstacles = option.fit.obstacles
    return bool(obstacles) and all(
        each.barrier is Barrier.SIZE or (each.taint and not each.taint.is_lifecycle) for each in obstacles
    )


def _taints_of(option: Option) -> frozenset[Taint]:
    taints = known_or(option.host.taints, ()) if option.host else ()
    return frozenset(taint for taint in taints if taint.is_hard and not taint.is_lifecycle)


def tolerating(taints: tuple[Taint, ...], *kept: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    """Tolerations of these taints, then those kept: eviction goes by the first match, and a default may expire."""
    return tuple(dict.fromkeys((*map(Toleration.exactly, taints), *(each for group in kept for each in group))))


def tolerations_change(addon: Installation, workload: str, tolerations: tuple[Toleration, ...]) -> dict[str, Any]:
    """The values that give a workload these tolerations. Empty if this version has no known place for them."""
    traits = traits_of(addon).workload(workload)
    path = traits.tolerations_path(addon.spec.version) if traits else None
    return configuration.nest(path, manifests.toleration_manifests(tolerations)) if path else {}


def change_for(cluster: Cluster, addon: Installation, workload: Workload) -> dict[str, Any]:
    """What to merge into the configuration so that one workload can run. Empty if it can, or if nothing helps."""
    traits = traits_of(addon).workload(workload.name)
    if traits is None:
        return {}
    pod = workload.pod
    if pod.avoids_fargate and _better_on_fargate(cluster, pod):
        return dict(traits.fargate_values)
    taints = choose_taints(cluster, pod).taints
    if not taints:
        return {}
    return tolerations_change(addon, workload.name, tolerating(taints, pod.tolerations, traits.tolerations))


def release_change(release: Release, workloads: Iterable[Workload], taints: tuple[Taint, ...]) -> dict[str, Any]:
    """The values that have these workloads tolerate the taints. Where their key is not known, it is the usual one.

    What they tolerate now comes first, so that a ``set`` of one item of the list still finds its own item there.
    """
    traits, workloads = traits_of(release), tuple(workloads)
    lists: dict[configuration.Path, list[Toleration]] = {}
    for workload in workloads:
        own = traits.workload(workload.name)
        lists.setdefault((*(own.prefix if own else ()), "tolerations"), []).extend(workload.pod.tolerations)
    # A hook's pod does not exist until the others run.
    for hook in (each for each in traits.workloads if each.kind == JOB and release.applied and workloads):
        lists.setdefault((*hook.prefix, "tolerations"), [])
    change: dict[str, Any] = {}
    for path, kept in lists.items():
        kept = kept if len(lists) == len(workloads) else list(dict.fromkeys(kept))
        added = [Toleration.exactly(taint) for taint in taints if not any(x.tolerates(taint) for x in kept)]
        change = configuration.merge(change, configuration.nest(path, manifests.toleration_manifests(kept + added)))
    return change


def change_to_run_on(option: Option, addon: Installation, workloads: Iterable[Workload]) -> dict[str, Any]:
    """The tolerations that let these workloads onto one place."""
    change: dict[str, Any] = {}
    taints = tuple(sorted(_taints_of(option)))
    if isinstance(addon, Release):
        return release_change(addon, workloads, taints)
    for workload in workloads:
        traits = traits_of(addon).workload(workload.name)
        tolerations = tolerating(taints, workload.pod.tolerations, traits.tolerations if traits else ())
        change = configuration.merge(change, tolerations_change(addon, workload.name, tolerations))
    return change


def _better_on_fargate(cluster: Cluster, pod: PodSpec) -> bool:
    stranded = (Outlook.NOWHERE,) if cluster.status else (Outlook.NOWHERE, Outlook.ON_DEMAND)
    if place(cluster, pod).outlook not in stranded:
        return False
    return place(cluster, replace(pod, avoids_fargate=False)).profile is not None


def derived_configuration(cluster: Cluster, addon: Installation) -> dict[str, Any]:
    """The changes for all of an add-on's workloads."""
    changes: dict[str, Any] = {}
    for workload in known_or(deployments_of(addon), ()):
        changes = configuration.merge(changes, change_for(cluster, addon, workload))
    return changes


def for_code(cluster: Cluster, addon: Installation) -> dict[str, Any]:
    """All that synth merges into an add-on's configuration."""
    changes = derived_configuration(cluster, addon)
    if changes:
        values = configuration.merge(known_or(addon.spec.configuration, {}), changes)
        addon = replace(addon, spec=replace(addon.spec, configuration=values))
    return configuration.merge(changes, _on_system_nodes(cluster, addon))


def _on_system_nodes(cluster: Cluster, addon: Installation) -> dict[str, Any]:
    """What sends an add-on's Deployments to the groups that are marked for them. For code, not for a repair."""
    marked = [x for x in cluster.node_groups if known_or(x.spec.labels, {}).get(SYSTEM_LABEL) == "true"]
    taints = tuple(sorted({x for each in marked for x in known_or(each.spec.taints, ()) if not x.is_lifecycle}))
    only_those = replace(cluster, node_groups=tuple(marked), node_pools=(), unseen_compute="")
    changes: dict[str, Any] = {}
    for workload in known_or(deployments_of(addon), ()) if marked else ():
        traits, pod = traits_of(addon).workload(workload.name), workload.pod
        if traits is None or traits.tolerations_path(addon.spec.version) is None or _may_go_to_fargate(cluster, pod):
            continue
        own = configuration.lookup(known_or(addon.spec.configuration, {}), traits.prefix) or {}
        if "nodeSelector" in own or "affinity" in own:
            continue
        tolerations = tolerating(taints, pod.tolerations, traits.tolerations)
        options = place(only_those, replace(pod, tolerations=tolerations), lasting=True).options
        # A group at zero cannot be counted on, and one whose taints are unknown cannot be tolerated.
        usable = (x for x in options if x.outlook in (Outlook.READY, Outlook.UNKNOWN) and x.offers != Outlook.ON_DEMAND)
        if any(each.host and not isinstance(each.host.taints, Unknown) for each in usable):
            change = configuration.nest((*traits.prefix, "nodeSelector"), {SYSTEM_LABEL: "true"})
            tolerate = tolerations_change(addon, workload.name, tolerations) if taints else {}
            changes = configuration.merge(configuration.merge(changes, change), tolerate)
    return changes


def _may_go_to_fargate(cluster: Cluster, pod: PodSpec) -> bool:
    return fargate.profile_for(cluster, pod) is not None and (pod.annotation_assumed or not pod.avoids_fargate)
