"""`eksready heal`, with no Terraform in sight."""

import json
import subprocess
import time

import pytest

from tests.support.app import read_audit
from tests.support.hcl import findings
from tests.support.terminal import Terminal
from tests.support.terraform import Result

TOLERATIONS = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}


def start(cluster, home, *arguments):
    command = ["eksready", "heal", cluster.name, "--format=json", *arguments]
    env = cluster.box.env | {"XDG_STATE_HOME": str(home)}
    return subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=-1, stderr=-1, text=True)


def finish(process):
    stdout, stderr = process.communicate(timeout=300)
    print(stdout, stderr)
    assert "Traceback" not in stderr
    return Result(process.returncode, stdout, stderr)


def heal(*arguments):
    return finish(start(*arguments))


def repairs(home):
    return [each["repair"] for each in read_audit(home)]


@pytest.fixture(autouse=True)
def _working_dns(cluster):
    """Without it, heal would end with an error that is not the one under test."""
    cluster.add_addon("coredns", TOLERATIONS, resolveConflicts="OVERWRITE")


@pytest.mark.main_scenario
def test_it_patches_by_default_and_updates_only_when_allowed(cluster, tmp_path):
    cluster.add_addon("metrics-server", wait_for="DEGRADED")
    began = time.time()

    dry = heal(cluster, tmp_path, "--dry-run")
    assert (dry.returncode, "would repair  add-tolerations" in dry.stderr) == (1, True)
    denied = heal(cluster, tmp_path, "--deny", "add-tolerations")
    assert (denied.returncode, "No repair that is allowed applies" in denied.stderr) == (1, True)
    assert repairs(tmp_path) == []

    with Terminal() as terminal:
        env = cluster.box.env | {"XDG_STATE_HOME": str(tmp_path)}
        terminal.type("n\n")
        declined = subprocess.run(["eksready", "heal", "main"], env=env, stdin=terminal.stream, stderr=terminal.stream)
    asked = " ".join(" ".join(terminal.screen()).split())
    assert "will change: Deployment kube-system/metrics-server: tolerate dedicated=apps:NoSchedule" in asked
    assert (declined.returncode, repairs(tmp_path)) == (1, [])

    patched = heal(cluster, tmp_path)
    assert (patched.returncode, repairs(tmp_path)) == (0, ["add-tolerations"])
    assert "dedicated" in findings(patched)["repair-not-durable", "metrics-server"]["fix"]
    assert not [each for each in cluster.box.requests() if each.operation == "UpdateAddon" and each.time > began]

    updated = heal(cluster, tmp_path, "--allow", "update-addon")
    assert (updated.returncode, repairs(tmp_path)) == (0, ["add-tolerations", "update-addon"])
    assert "jsonencode" in findings(updated)["repair-outside-code", "metrics-server"]["fix"]

    assert heal(cluster, tmp_path, "--allow", "update-addon").returncode == 0
    assert len(repairs(tmp_path)) == 2


def test_a_conflict_is_overwritten_only_with_consent_and_a_copy(cluster, tmp_path):
    patch = json.dumps({"data": {"Corefile": ".:53 {\n ready\n forward . 10.9.9.9\n}\n"}})
    cluster.kubectl("patch", "configmap", "coredns", "-n", "kube-system", "-p", patch)
    cluster.update_addon("coredns", TOLERATIONS | {"replicaCount": 1}, resolveConflicts="NONE")
    cluster.await_addon("coredns", "UPDATE_FAILED")

    refused = heal(cluster, tmp_path, "--allow", "update-addon")
    assert (refused.returncode, repairs(tmp_path)) == (1, [])
    assert ".data.Corefile" in refused.stdout
    assert "--allow overwrite-conflicts" in refused.stdout

    assert heal(cluster, tmp_path, "--allow", "overwrite-conflicts").returncode == 2
    assert heal(cluster, tmp_path, "--allow=overwrite-conflicts", "--allow=update-addon").returncode == 0
    (backup,) = (tmp_path / "eksready/backups").iterdir()
    assert "10.9.9.9" in backup.read_text()
    assert "10.9.9.9" not in cluster.kubectl("get", "configmap", "coredns", "-n", "kube-system", "-o", "json")


def test_two_at_once_make_one_change(cluster, tmp_path):
    cluster.add_addon("metrics-server", wait_for="DEGRADED")

    both = [start(cluster, tmp_path, "--allow", "update-addon") for _ in range(2)]

    assert [finish(each).returncode for each in both] == [0, 0]
    tolerations = json.loads(cluster.addon("metrics-server")["configurationValues"])["tolerations"]
    assert [each["key"] for each in tolerations] == ["dedicated", "CriticalAddonsOnly"]
    assert repairs(tmp_path).count("update-addon") == 1
