"""The order in which add-ons are created."""

from graphlib import CycleError, TopologicalSorter

from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.installations import Identity, Installation

COMPUTE = "the nodes"
"""Stands for every node group and Fargate profile among the add-ons' names."""


@frozen
class Wave:
    """Add-ons that can be created side by side."""

    name: str
    addons: tuple[str, ...]
    before_compute: bool


def prerequisites(cluster: Cluster, addon: Installation) -> tuple[str, ...]:
    """What must be running for the add-on to work, whether or not the cluster has it."""
    needs_agent = addon.spec.identity is Identity.POD_IDENTITY and not cluster.spec.auto_mode
    return (*traits_of(addon).prerequisites, *((IDENTITY_AGENT,) if needs_agent else ()))


def is_vital(prerequisite: str, addon: Installation) -> bool:
    """Whether the add-on cannot do without it. Some run with no credentials, and so with no Pod Identity agent."""
    return prerequisite != IDENTITY_AGENT or traits_of(addon).useless_without_identity


def predecessors(cluster: Cluster, addon: Installation) -> tuple[str, ...]:
    """The cluster's add-ons that this one directly follows."""
    return tuple(name for name in sorted({*prerequisites(cluster, addon), *addon.spec.after}) if cluster.addon(name))


def _graph(cluster: Cluster) -> dict[str, tuple[str, ...]]:
    early = tuple(sorted(addon.name for addon in cluster.addons if traits_of(addon).before_compute))
    graph = {COMPUTE: early}
    for addon in sorted(cluster.addons, key=lambda each: each.name):
        graph[addon.name] = (*predecessors(cluster, addon), *(() if addon.name in early else (COMPUTE,)))
    return graph


def cycle(cluster: Cluster) -> tuple[str, ...]:
    """Names that each wait for the next, the first repeated last. Empty if there is an order."""
    try:
        TopologicalSorter(_graph(cluster)).prepare()
    except CycleError as error:
        return tuple(reversed(error.args[1]))
    return ()


def waves(cluster: Cluster) -> tuple[Wave, ...]:
    """One wave before compute, then one for each step of the longest chain of prerequisites."""
    graph = _graph(cluster)
    depth = dict.fromkeys((COMPUTE, *graph[COMPUTE]), 0)
    for name in TopologicalSorter(graph).static_order():
        if name not in depth:
            depth[name] = 1 + max(depth[each] for each in graph[name])
    del depth[COMPUTE]
    return tuple(
        Wave(
            name=f"after-compute-{level}" if level else "before-compute",
            addons=tuple(sorted(name for name in depth if depth[name] == level)),
            before_compute=not level,
        )
        for level in sorted(set(depth.values()))
    )
