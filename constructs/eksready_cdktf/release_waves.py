"""The guard's nodes around Helm releases.

pre -> release, beside watch -> post -> the pre of whatever follows it

Each release has a wave of its own. Its values often come from resources that wait for another release, and one that
cannot run holds up no other. What follows it waits for post, since Helm's own wait ends while old pods still serve.
"""

from collections.abc import Sequence
from dataclasses import replace

from eksready_cdktf import guard, terraform
from eksready_cdktf.binding import Construct, TerraformResource
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.release_order import Order
from eksready_cdktf.sequencing import Graph, Member
from eksready_cdktf.terraform import Dependable, address


def sequence(
    scope: Construct, graph: Graph, releases: Sequence[HelmRelease], order: Order, needs: Sequence[Dependable]
) -> tuple[Graph, list[TerraformResource]]:
    """Returns the graph with the releases that its add-ons follow, and the posts that ``ready`` waits for."""
    if not releases:
        return graph, []
    waves = {address(each.resource): _guard(scope, graph, each) for each in releases}
    ends: dict[str, list[Dependable]] = {address(each.resource): [each.resource] for each in graph.members.values()}
    ends |= {address(each.resource): [each.resource, waves[address(each.resource)][1]] for each in releases}
    compute = [each.resource for each in graph.compute]
    for release in releases:
        key = address(release.resource)
        earlier = (end for each in sorted(order.follows[key]) for end in ends[each])
        awaited = [*needs, *compute, *earlier, *release._needs, *release._waits_for]
        # The release's own edges are direct, so that the order holds for someone who removes the guard's nodes.
        for each in (waves[key][0], release.resource):
            terraform.add_dependencies(each, awaited)

    def after_releases(member: Member) -> Member:
        key = address(member.resource)
        awaited = [end for each in sorted(order.follows[key] & waves.keys()) for end in ends[each]]
        terraform.add_dependencies(member.resource, awaited)
        alone = member.has_own_wave or bool(awaited)
        return replace(
            member, needs=[*member.needs, *awaited], has_own_wave=alone, holds_ready=key in order.before_ready
        )

    members = {name: after_releases(each) for name, each in graph.members.items()}
    return replace(graph, members=members), [post for key, (_, post) in waves.items() if key in order.before_ready]


def _guard(scope: Construct, graph: Graph, release: HelmRelease) -> tuple[TerraformResource, TerraformResource]:
    """Returns the wave's first node and its last."""
    spec = replace(graph.guard_spec, wave=release.node.id, releases=(release._guarded(),))
    triggers: dict[str, object] = {
        "cluster": list(graph.cluster_fingerprint),
        "release": release._fingerprint(),
        "compute": [list(each.fingerprint) for each in graph.compute],
    }
    pre = guard.node(scope, "pre", spec, triggers, ())
    watch = guard.node(scope, "watch", spec, triggers, [pre])
    terraform.add_dependencies(release.resource, [pre])
    created = {"created": release.resource.get_string_attribute("id")}
    return pre, guard.node(scope, "post", spec, triggers | created, [watch, release.resource])
