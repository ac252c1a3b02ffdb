"""Helm releases, as synth writes them."""

REMOTE = {"chart": "reloader", "repository": "https://charts.example.com", "version": "2.1.0"}


def test_a_release_comes_after_the_nodes_and_add_ons_with_the_guard_around_it(stack):
    cluster = stack.cluster()
    group = cluster.add_node_group("a")
    release = cluster.add_helm_release("reloader", **REMOTE)
    out = stack.synth()
    assert all(out.waits("release-reloader-pre", each) for each in (group.resource, *out.addons))
    assert out.waits(release.resource, "release-reloader-pre")
    assert out.waits("release-reloader-post", release.resource)
