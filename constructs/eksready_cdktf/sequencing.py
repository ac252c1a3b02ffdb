"""Turns a cluster's waves into ``depends_on`` edges, with the guard's nodes around each wave.

pre -> add-ons, beside watch -> post        before compute
          |                       ^
          +------> compute -------+
                      |
pre <-----------------+
 +---> add-ons, beside watch -> post        after compute, once for each step of prerequisites
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from eksready.analysis import ordering
from eksready.guard.spec import Spec
from eksready.model.cluster import Cluster
from eksready_cdktf import guard, terraform
from eksready_cdktf.addon import Addon
from eksready_cdktf.binding import Construct, TerraformResource
from eksready_cdktf.compute import Supply


@dataclass(frozen=True)
class Graph:
    cluster: Cluster
    addons: Mapping[str, Addon]
    supplies: Sequence[Supply]
    guard_spec: Spec
    """Without a wave or add-ons."""
    cluster_fingerprint: Sequence[object]
    guard_needs: Sequence[TerraformResource]
    """What lets the guard into Kubernetes."""


def sequence(scope: Construct, graph: Graph) -> None:
    supplies = sorted(graph.supplies, key=lambda each: each.model.address)
    compute = [each.resource for each in supplies]
    compute_trigger = {"compute": [list(each.fingerprint) for each in supplies]}
    previous: list[TerraformResource] = []
    for wave in ordering.waves(graph.cluster):
        models = [model for model in graph.cluster.addons if model.name in wave.addons]
        addons = [graph.addons[model.name] for model in models]
        resources: list[TerraformResource] = [addon.resource for addon in addons]
        guarded = tuple(graph.addons[model.name]._guarded(model) for model in models)
        spec = replace(graph.guard_spec, wave=wave.name, addons=guarded)
        triggers: dict[str, object] = {
            "cluster": list(graph.cluster_fingerprint),
            "addons": {addon.name: addon._fingerprint() for addon in addons},
            **({} if wave.before_compute else compute_trigger),
        }
        # Pre waits for all that the add-ons do, so that they start as soon as it ends and watch has not left yet.
        needs = [each for addon in addons for each in addon._needs]
        earlier = [] if wave.before_compute else [*previous, *compute]
        pre = guard.node(scope, "pre", spec, triggers, [*graph.guard_needs, *needs, *earlier])
        watch = guard.node(scope, "watch", spec, triggers, [pre])
        replaced = {"created": [addon.resource.arn for addon in addons]}
        guard.node(scope, "post", spec, triggers | compute_trigger | replaced, [watch, *resources, *compute])

        for model, addon in zip(models, addons, strict=True):
            before = [graph.addons[name].resource for name in ordering.predecessors(graph.cluster, model)]
            # The edges to compute are direct, so that the order holds for someone who removes the guard's nodes.
            terraform.add_dependencies(addon.resource, [pre, *before, *([] if wave.before_compute else compute)])
        if wave.before_compute:
            for resource in compute:
                terraform.add_dependencies(resource, resources)
        previous = resources
