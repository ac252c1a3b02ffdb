"""Nodes that keep a start-up taint, in doctor, heal and the guard's pre step."""

import time

import pytest

from tests.doctor import clinic
from tests.doctor.clinic import EFS_TAINT, ZONES, becomes_quiet, doctor, errors, first_cause, heal, tainted
from tests.sandbox.driver import eventually
from tests.support.app import read_audit
from tests.support.guard import run_guard

REPLACE = ("--allow", "replace-node", "--grace=10")
IMPATIENT = {"EKSREADY_GRACE": "3"}
MAY_REPLACE = {"allow": ["replace-node"]}


def claims(cluster):
    return {each["status"]["nodeName"]: each["metadata"]["name"] for each in cluster.node_claims()}


def test_of_twelve_claims_exactly_the_five_stuck_ones_are_replaced(cluster, tmp_path):
    clinic.add_pool(cluster, 12, stuck=5)
    eventually(lambda: len(cluster.ready_pods("app=big")) == 7)
    before, stuck = claims(cluster), tainted(cluster)
    doomed = {before[name] for name in stuck}
    assert len(doomed) == 5

    assert errors(doctor(cluster)) == [], "they are merely young"
    assert heal(cluster, tmp_path, "--allow", "replace-node").returncode == 0
    report = first_cause(cluster, "karpenter-uninitialized", "5 of 12", "KnownEphemeralTaintsExist", *doomed, grace=10)
    assert errors(report) == ["karpenter-uninitialized"]
    assert heal(cluster, tmp_path, "--grace=1").returncode == 1
    assert heal(cluster, tmp_path, "--allow=replace-node", "--grace=1", "--dry-run").stderr.count("would repair") == 5
    assert (claims(cluster), read_audit(tmp_path)) == (before, [])

    assert heal(cluster, tmp_path, *REPLACE).returncode == 0
    assert set(before.values()) - set(claims(cluster).values()) == doomed
    assert sorted(each["before"][0] for each in read_audit(tmp_path)) == sorted(doomed)
    eventually(lambda: len(cluster.ready_pods("app=big")) == 12)
    assert tainted(cluster) == set()
    becomes_quiet(cluster)


@pytest.mark.main_scenario
def test_with_the_iam_cause_nothing_is_replaced_and_the_action_is_named(cluster, tmp_path):
    iam = cluster.box.client("iam")
    iam.put_role_policy(RoleName="control", PolicyName="deny", PolicyDocument=clinic.policy("Deny", ZONES))
    clinic.add_pool(cluster, 2, stuck=0)
    before = claims(cluster)
    report = first_cause(cluster, "cluster-role-incomplete", ZONES)
    assert errors(report) == ["cluster-role-incomplete", "uninitialized-nodes"]

    healed = heal(cluster, tmp_path, "--allow=replace-node", "--grace=1")
    assert (healed.returncode, ZONES in healed.stdout) == (1, True)
    values = {"declares_values": True, "values": '{"nodeSelector": {"pool": "big"}}'}
    began = time.monotonic()
    stopped = run_guard(cluster, tmp_path, "pre", {"name": "metrics-server", **values}, repairs=MAY_REPLACE)
    assert (stopped.returncode, ZONES in stopped.stderr) == (1, True)
    assert time.monotonic() - began < 150, "it does not sit out the grace period"
    elsewhere = run_guard(cluster, tmp_path, "pre", "metrics-server")
    assert (elsewhere.returncode, "warning  uninitialized-nodes" in elsewhere.stdout) == (0, True)
    assert (claims(cluster), tainted(cluster), read_audit(tmp_path)) == (before, set(before), [])

    iam.delete_role_policy(RoleName="control", PolicyName="deny")
    becomes_quiet(cluster)
    assert claims(cluster) == before


def test_pre_replaces_the_node_that_a_wave_needs_unless_it_runs_a_pod(cluster, tmp_path):
    cluster.box.configure(cloud_controller_misses=1)
    cluster.add_group("extra", labels={"for": "metrics"})
    (node,) = tainted(cluster)
    addon = {"name": "metrics-server", "declares_values": True, "values": '{"nodeSelector": {"for": "metrics"}}'}
    cluster.deploy("lodger", nodeSelector={"for": "metrics"}, tolerations=[{"operator": "Exists"}])
    eventually(lambda: cluster.ready_pods("app=lodger"))

    refused = run_guard(cluster, tmp_path, "pre", addon, env=IMPATIENT, repairs=MAY_REPLACE)
    assert (refused.returncode, "left alone: it runs default/lodger" in refused.text) == (1, True)
    assert tainted(cluster) == {node}

    cluster.kubectl("delete", "deployment", "lodger", "--cascade=foreground")
    assert run_guard(cluster, tmp_path, "pre", addon, env=IMPATIENT, repairs=MAY_REPLACE).returncode == 0
    assert [(each["repair"], each["target"]) for each in read_audit(tmp_path)] == [("replace-node", f"node {node}")]
    assert (tainted(cluster), len(cluster.nodes("for=metrics"))) == (set(), 1)


def test_it_stops_when_the_replacements_stick_too(cluster, tmp_path):
    clinic.add_pool(cluster, 5, stuck=4)
    first_cause(cluster, "karpenter-uninitialized", "4 of 5", grace=4)
    cluster.box.configure(cloud_controller_misses=99)

    healed = heal(cluster, tmp_path, "--allow=replace-node", "--grace=3")

    assert (healed.returncode, "stuck in turn" in healed.stdout, len(read_audit(tmp_path))) == (1, True, 3)


def test_a_csi_drivers_taint(cluster, tmp_path):
    cluster.kubectl("taint", "nodes", "--all", f"{EFS_TAINT}:NoSchedule")
    first_cause(cluster, "startup-taint-stays", "add the aws-efs-csi-driver add-on", grace=1)
    wave = run_guard(cluster, tmp_path, "pre", "aws-efs-csi-driver", "metrics-server")
    assert wave.returncode == 0, "the wave removes the taint itself"
    cluster.add_addon("aws-efs-csi-driver")
    eventually(lambda: not tainted(cluster, EFS_TAINT))

    cluster.kubectl("taint", "nodes", "--all", f"{EFS_TAINT}:NoSchedule")
    (pod,) = cluster.pods("app=efs-csi-node")
    assert errors(doctor(cluster, "--grace=3600")) == []
    first_cause(cluster, "startup-taint-stays", pod["metadata"]["name"], grace=2)
    assert heal(cluster, tmp_path, "--grace=2").returncode == 0
    assert [(x["repair"], x["before"]) for x in read_audit(tmp_path)] == [("restart-pods", [pod["metadata"]["name"]])]
    assert tainted(cluster, EFS_TAINT) == set()
    becomes_quiet(cluster)
