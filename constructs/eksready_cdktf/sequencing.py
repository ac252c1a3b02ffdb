"""Turns a cluster's waves into ``depends_on`` edges, with the guard's nodes around each wave.

pre -> add-ons, beside watch -> post        before compute
          |              |        ^
          |          managed groups
          |                       |
          +--> other compute -----+

pre <-------- all compute
 +---> add-ons, beside watch -> post        after compute, once for each step of prerequisites
          |
pre <-----+
 +---> one add-on, beside watch -> post     for each add-on with a wave of its own

A managed group is replaced new nodes first, and Terraform spreads that to all that it depends on. An add-on cannot be
replaced so, since a cluster has one of each name. So the group follows watch, which ends when the add-ons are ACTIVE.

``_stages`` decides the order, ``_guard`` adds the guard's nodes, and ``_order`` adds the edges between resources.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from eksready.analysis import ordering
from eksready.model.cluster import Cluster
from eksready.model.guard_input import GuardedAddon, GuardInput
from eksready_cdktf import guard, terraform
from eksready_cdktf.binding import Construct, TerraformResource, eks_addon
from eksready_cdktf.compute import ComputeResource
from eksready_cdktf.terraform import Dependable


@dataclass(frozen=True)
class Member:
    """One add-on, as the sequencing sees it."""

    resource: eks_addon.EksAddon
    guarded: GuardedAddon
    fingerprint: Sequence[object]
    """Changes whenever the add-on does, which makes the guard run again."""
    needs: Sequence[Dependable]
    """What it waits for, apart from compute and other add-ons."""
    has_own_wave: bool = False
    """It waits for something that may need other add-ons, as a Helm release needs CoreDNS, so it shares no wave."""
    holds_ready: bool = False
    """It has its own wave only for the sake of the cluster's controllers, so ``ready`` waits for it all the same."""


@dataclass(frozen=True)
class Graph:
    cluster: Cluster
    members: Mapping[str, Member]
    compute_resources: Sequence[ComputeResource]
    guard_spec: GuardInput
    """Without a wave or add-ons."""
    cluster_fingerprint: Sequence[object]
    guard_needs: Sequence[Dependable]
    """What lets the guard into Kubernetes."""

    @property
    def compute(self) -> list[ComputeResource]:
        return sorted(self.compute_resources, key=lambda each: each.model.address)

    def predecessors(self, name: str) -> tuple[str, ...]:
        addon = self.cluster.addon(name)
        return ordering.predecessors(self.cluster, addon) if addon else ()


@dataclass(frozen=True)
class _Stage:
    wave: ordering.Wave
    follows: tuple[str, ...] = ()
    """The add-ons that its pre waits for."""
    has_own_wave: bool = False


@dataclass(frozen=True)
class Wave:
    """The guard's nodes around some add-ons."""

    addons: tuple[str, ...]
    before_compute: bool
    pre: TerraformResource
    watch: TerraformResource
    post: TerraformResource


def sequence(scope: Construct, graph: Graph) -> list[Wave]:
    """Returns the waves that ``ready`` waits for."""
    waves = []
    for stage in _stages(graph):
        wave = _guard(scope, graph, stage)
        _order(graph, stage.wave, wave.pre)
        if not stage.has_own_wave or graph.members[wave.addons[0]].holds_ready:
            waves.append(wave)
    return waves


def _stages(graph: Graph) -> Iterator[_Stage]:
    def is_alone(name: str) -> bool:
        return graph.members[name].has_own_wave or any(map(is_alone, graph.predecessors(name)))

    free = tuple(each for each in graph.cluster.addons if not is_alone(each.name))
    previous: tuple[str, ...] = ()
    for wave in ordering.waves(replace(graph.cluster, addons=free)):
        yield _Stage(wave, previous)
        previous = wave.addons
    for name in filter(is_alone, sorted(graph.members)):
        wave = ordering.Wave(f"addon-{name}", (name,), before_compute=False)
        yield _Stage(wave, (*previous, *graph.predecessors(name)), has_own_wave=True)


def _guard(scope: Construct, graph: Graph, stage: _Stage) -> Wave:
    wave = stage.wave
    members = [graph.members[name] for name in wave.addons]
    resources = [each.resource for each in members]
    compute = [each.resource for each in graph.compute]
    compute_trigger = {"compute": [list(each.fingerprint) for each in graph.compute]}
    spec = replace(graph.guard_spec, wave=wave.name, addons=tuple(each.guarded for each in members))
    triggers: dict[str, object] = {
        "cluster": list(graph.cluster_fingerprint),
        "addons": {name: list(graph.members[name].fingerprint) for name in wave.addons},
        **({} if wave.before_compute else compute_trigger),
    }
    # Pre waits for all that the add-ons do, so that they start as soon as it ends and watch has not left yet.
    needs = [*graph.guard_needs, *(need for each in members for need in each.needs)]
    earlier = [] if wave.before_compute else [*(graph.members[name].resource for name in stage.follows), *compute]
    pre = guard.node(scope, "pre", spec, triggers, [*needs, *earlier])
    watch = guard.node(scope, "watch", spec, triggers, [pre])
    replaced = {"created": [each.arn for each in resources]}
    post = guard.node(scope, "post", spec, triggers | compute_trigger | replaced, [watch, *resources, *compute])
    return Wave(wave.addons, wave.before_compute, pre, watch, post)


def _order(graph: Graph, wave: ordering.Wave, pre: TerraformResource) -> None:
    # The edges to compute are direct, so that the order holds for someone who removes the guard's nodes.
    compute = [] if wave.before_compute else [each.resource for each in graph.compute]
    for name in wave.addons:
        before = [graph.members[each].resource for each in graph.predecessors(name)]
        terraform.add_dependencies(graph.members[name].resource, [pre, *before, *compute])
    for each in graph.compute if wave.before_compute else ():
        if each.waits and isinstance(each.resource, TerraformResource):
            terraform.add_dependencies(each.resource, (graph.members[name].resource for name in wave.addons))
