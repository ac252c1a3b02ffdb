"""The guard's nodes around Helm releases.

claim -> pre -> release, beside watch -> post -> whatever follows it

Each release has a wave of its own. Its values often come from resources that wait for another release, and one that
cannot run holds up no other. What follows it waits for post, since Helm's own wait ends while old pods still serve.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from eksready.model.guard_input import GuardedRelease, GuardInput
from eksready_cdktf import guard, terraform
from eksready_cdktf.binding import Construct, TerraformResource
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.release_order import Order
from eksready_cdktf.sequencing import Graph, Member
from eksready_cdktf.terraform import Dependable, address


@dataclass(frozen=True)
class _Wave:
    claim: TerraformResource
    installing: list[TerraformResource]
    """The release, and the guard's node that starts with it."""
    ends: list[TerraformResource]
    """What has to be over before anything follows the release."""


def sequence(
    scope: Construct, graph: Graph, releases: Sequence[HelmRelease], order: Order, needs: Sequence[Dependable]
) -> tuple[Graph, list[TerraformResource]]:
    """Returns the graph with the releases that its add-ons follow, and what ``ready`` waits for."""
    if not releases:
        return graph, []
    waves = {address(each.resource): _guard(scope, graph, each) for each in releases}
    ends: dict[str, Sequence[Dependable]] = {address(each.resource): [each.resource] for each in graph.members.values()}
    ends |= {key: each.ends for key, each in waves.items()}
    compute = [each.resource for each in graph.compute]
    for release in releases:
        key = address(release.resource)
        earlier = (end for each in sorted(order.follows[key]) for end in ends[each])
        awaited = [*needs, *compute, *earlier, *release._needs, *release._waits_for]
        # The release's own edges are direct, so that the order holds for someone who removes the guard's nodes.
        for each in waves[key].installing:
            terraform.add_dependencies(each, awaited)
        if release._crds:
            # A controller that someone else has installed keeps its CRDs too, so it is looked for before they change.
            crds = waves[address(release._crds.resource)]
            terraform.add_dependencies(waves[key].claim, [crds.claim])
            for each in crds.installing:
                terraform.add_dependencies(each, [waves[key].claim])
        else:
            terraform.add_dependencies(waves[key].claim, awaited)
        if release.node.try_find_child("ready"):
            terraform.add_dependencies(release.ready, waves[key].ends)

    def after_releases(member: Member) -> Member:
        key = address(member.resource)
        awaited = [end for each in sorted(order.follows[key] & waves.keys()) for end in ends[each]]
        terraform.add_dependencies(member.resource, awaited)
        alone = member.has_own_wave or bool(awaited)
        return replace(
            member, needs=[*member.needs, *awaited], has_own_wave=alone, holds_ready=key in order.before_ready
        )

    members = {name: after_releases(each) for name, each in graph.members.items()}
    return replace(graph, members=members), [x for key in waves if key in order.before_ready for x in waves[key].ends]


def _claim(scope: Construct, graph: Graph, release: HelmRelease) -> TerraformResource:
    """No trigger comes from the cluster: were it unknown in a plan, the step would run again and find our release."""
    spec = _spec(graph, release, release._named())
    triggers = {"cluster": graph.cluster.name, "release": [release.namespace, release.name]}
    node = guard.node(scope, "claim", spec, triggers, ())
    if release._adopts:
        node.add_override("provisioner", None)
    return node


def _guard(scope: Construct, graph: Graph, release: HelmRelease) -> _Wave:
    claim = _claim(scope, graph, release)
    terraform.add_dependencies(release.resource, [claim])
    if graph.cluster.address.startswith("data."):
        check = guard.destroy_node(scope, "uninstalled", _spec(graph, release, release._named()), on_failure="fail")
        terraform.add_dependencies(check, [claim])
        terraform.add_dependencies(release.resource, [check])
    if not (release._waits or release._admits_services):
        return _Wave(claim, [release.resource], [release.resource])
    spec = _spec(graph, release, release._guarded())
    triggers: dict[str, object] = {
        "cluster": list(graph.cluster_fingerprint),
        "release": release._fingerprint(),
        "compute": [list(each.fingerprint) for each in graph.compute],
    }
    pre = guard.node(scope, "pre", spec, triggers, [claim])
    watch = guard.node(scope, "watch", spec, triggers, [pre])
    terraform.add_dependencies(release.resource, [pre])
    created = {"created": release.resource.get_string_attribute("id")}
    post = guard.node(scope, "post", spec, triggers | created, [watch, release.resource])
    return _Wave(claim, [pre, release.resource], [release.resource, post])


def _spec(graph: Graph, release: HelmRelease, guarded: GuardedRelease) -> GuardInput:
    return replace(graph.guard_spec, wave=release.node.id, releases=(guarded,))
