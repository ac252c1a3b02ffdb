"""Where the upgrade, rollout and sweep nodes sit in the graph."""

import json

import pytest

from tests.constructs.synth import Stack

PIN = "v1.12.4-eksbuild.1"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("graph"))
    cluster = stack.cluster(vpc=None)
    group = cluster.add_node_group("apps")
    cluster.add_node_group("forced", force_update=True)
    cluster.add_addon("coredns", version=PIN)
    return cluster, group, stack.synth()


def test_each_check_comes_before_what_it_protects(built):
    cluster, group, output = built
    assert output.waits(cluster.resource, "cluster-upgrade")
    assert output.waits(group.resource, "nodes-apps-rollout")
    assert "nodes-forced-rollout" not in output.text
    gate = output.guard("cluster-upgrade")
    assert gate["triggers_replace"] == {"version": "1.34", "pins": {"coredns": PIN}}
    assert [(each["group"], each["version"]) for each in gate["input"]["rollouts"]] == [("apps", "1.34")]


def test_the_sweep_sits_between_the_cluster_and_its_subnets_and_cannot_fail_a_destroy(built):
    cluster, _, output = built
    sweep = output.guard("cluster-sweep")
    assert output.waits(cluster.resource, "cluster-sweep")
    assert all("aws_subnet." in each for each in sweep["input"]["subnets"])
    command = sweep["provisioner"][0]["local-exec"]
    assert (command["when"], command["on_failure"]) == ("destroy", "continue")
    assert [name for name, body in output.resources.items() if '"destroy"' in json.dumps(body)] == [
        output.address_of("cluster-sweep")
    ]


def test_a_pin_computed_from_the_cluster_makes_no_cycle(tmp_path):
    stack = Stack(tmp_path)
    cluster = stack.cluster()
    cluster.add_node_group("apps")
    cluster.add_addon("kube-proxy", version=f"v{cluster.resource.version}.0-eksbuild.2")
    assert stack.synth().guard("cluster-upgrade")["input"]["upgrade"]["pins"] == {}


def test_create_before_destroy_spreads_to_nothing_in_aws(built):
    *_, output = built
    first = [name for name, body in output.resources.items() if body.get("lifecycle", {}).get("create_before_destroy")]
    gate = output.address_of("cluster-upgrade")
    assert first and all(output.edges[each] == {gate} for each in first)
    assert output.edges[gate] == set()
