"""Where the upgrade, rollout and sweep nodes sit in the graph."""

import json

import pytest

from tests.constructs.synth import Stack
from tests.support.app import CORE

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
    assert output.spec("nodes-forced-rollout")["rollouts"][0]["forced"] is True
    gate = output.spec("cluster-upgrade")
    assert gate["upgrade"] == {"version": "1.34", "pins": {"coredns": PIN}, "following": sorted({*CORE} - {"coredns"})}
    assert [(each["group"], each["version"]) for each in gate["rollouts"]] == [("apps", "1.34")]


def test_the_sweep_sits_between_the_cluster_and_its_subnets_and_cannot_fail_a_destroy(built):
    cluster, _, output = built
    sweep = output.guard("cluster-sweep")
    assert output.waits(cluster.resource, "cluster-sweep")
    assert all("aws_subnet." in each for each in sweep["input"]["subnets"])
    command = sweep["provisioner"][0]["local-exec"]
    assert (command["when"], command["on_failure"]) == ("destroy", "continue")
    assert {"aws_internet_gateway", "aws_subnet"} == {each.partition(".")[0] for each in sweep["depends_on"]}


def test_the_check_of_deletion_protection_comes_first_in_a_destroy(built):
    *_, output = built
    in_aws = [name for name in output.resources if name.startswith("aws_")]
    assert sorted(output.guard("cluster-protect")["depends_on"]) == sorted(in_aws)
    at_destroy = {name for name, body in output.resources.items() if '"destroy"' in json.dumps(body)}
    assert at_destroy == {output.address_of("cluster-sweep"), output.address_of("cluster-protect")}


def test_a_pin_computed_from_the_cluster_makes_no_cycle(tmp_path):
    stack = Stack(tmp_path)
    cluster = stack.cluster()
    cluster.add_node_group("apps")
    cluster.add_addon("kube-proxy", version=f"v{cluster.resource.version}.0-eksbuild.2")
    assert stack.synth().spec("cluster-upgrade")["upgrade"]["pins"] == {}


def test_the_guard_is_told_of_force_and_of_the_upgrade_policy(tmp_path):
    stack = Stack(tmp_path)
    cluster = stack.cluster()
    cluster.add_node_group("apps")
    cluster.resource.force_update_version = True
    cluster.resource.put_upgrade_policy(support_type="STANDARD")
    upgrade = stack.synth().spec("cluster-upgrade")["upgrade"]
    assert (upgrade["forced"], upgrade["standard_support_only"]) == (True, True)
