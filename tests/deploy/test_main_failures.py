"""The failures that eksready exists to end, through `cdktf deploy`. tests/sandbox shows them without it."""

from datetime import datetime

import pytest

from tests.sandbox.driver import Driver
from tests.support.app import CORE, App

SELF_MANAGED = """
    cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=default_vpc, endpoint="private")
    cluster.add_self_managed_group("workers", taints=[Taint("dedicated", "apps", "NoSchedule")])
"""
IMPATIENT = SELF_MANAGED + '    cluster.add_addon("coredns", timeouts=seconds(create=25, repair=10, health_lag=10))\n'


@pytest.mark.main_scenario
def test_every_node_tainted(sandbox, tmp_path):
    app = App(sandbox("tainted-nodes"), tmp_path)

    app.deploy()

    app.assert_settled("eksready", (*CORE, "aws-ebs-csi-driver", "metrics-server"))
    cluster = Driver(app.box, "eksready")
    taints = {node["metadata"]["name"]: [each["value"] for each in node["spec"]["taints"]] for node in cluster.nodes()}
    assert sorted(taints.values()) == [["apps"], ["apps"], ["system"], ["system"]]
    assert [taints[pod["spec"]["nodeName"]] for pod in cluster.pods("k8s-app=kube-dns")] == [["system"], ["system"]]
    assert app.repairs() == []
    app.destroy()
    assert app.box.leftovers() == []


def test_fargate_only(sandbox, tmp_path):
    body = """
        cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=private_vpc)
        cluster.add_fargate_profile("system", namespaces=["kube-*"])
    """
    app = App(sandbox("fargate-only"), tmp_path, body)

    app.deploy()

    app.assert_settled("main", CORE)
    pods = Driver(app.box, "main").pods("k8s-app=kube-dns")
    assert [pod["spec"]["nodeName"].startswith("fargate-") for pod in pods] == [True, True]
    app.destroy()
    assert app.box.leftovers() == []


def test_no_nodes_stops_early_and_names_why(sandbox, tmp_path):
    app = App(sandbox("no-nodes"), tmp_path, SELF_MANAGED)

    stopped = app.deploy(check=False)
    ended = max(call.time for call in app.box.requests() if "eksready" in call.user_agent)

    assert stopped.returncode != 0
    assert "nodes-cannot-join" in stopped.text
    assert "VcpuLimitExceeded" in stopped.text
    assert "cannot be reached" not in stopped.text
    assert ended - app.calls("CreateAutoScalingGroup")[0].time < 30
    assert "coredns" not in [call.parameters["addonName"] for call in app.calls("CreateAddon")]
    assert not [address for address in app.terraform().tainted() if address.startswith("aws_")]

    app.box.configure(instance_quota=None)
    app.deploy()

    app.assert_settled("main", CORE)
    app.destroy()
    assert app.box.leftovers() == []


def test_add_ons_wait_for_nodes_that_take_longer_than_the_create_timeout(sandbox, tmp_path):
    app = App(sandbox(join_delay=45), tmp_path, IMPATIENT)

    output = app.deploy().text

    assert "coredns is waiting for a node" in output
    app.assert_settled("main", CORE)
    joined = min(datetime.fromisoformat(x["metadata"]["creationTimestamp"]) for x in Driver(app.box, "main").nodes())
    (created,) = [call for call in app.calls("CreateAddon") if call.parameters["addonName"] == "coredns"]
    assert created.time > joined.timestamp() > app.calls("CreateAutoScalingGroup")[0].time + 25


def test_a_second_run_does_not_succeed_over_a_degraded_add_on(sandbox, tmp_path):
    app = App(sandbox("no-nodes"), tmp_path, IMPATIENT)
    unguarded = app.synth(EKSREADY_GUARD="off")
    assert "last state: 'DEGRADED'" in unguarded.apply(check=False).text
    (coredns,) = unguarded.tainted()
    unguarded.run("untaint", coredns)

    second = app.terraform().apply(check=False)

    assert second.returncode != 0
    assert "VcpuLimitExceeded" in second.text
    assert "coredns is DEGRADED. The next deploy checks again" in second.text
