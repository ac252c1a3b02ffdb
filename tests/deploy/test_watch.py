"""Nodes gain a taint after pre has passed, so only watch can save the add-on."""

import json

from tests.sandbox.driver import Driver
from tests.support.app import CORE, App, assert_nothing_lingers

LATE = {"key": "dedicated", "operator": "Equal", "value": "apps", "effect": "NoSchedule"}
CLUSTER = """
    cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=default_vpc, timeouts=seconds({timeouts}))
    cluster.add_node_group("apps", max_size=6, instance_types=["m6i.2xlarge"])
"""
PATIENT = CLUSTER.format(timeouts="create=240, repair=120, health_lag=60")
OTHERS = (
    "amazon-cloudwatch-observability",
    "aws-ebs-csi-driver",
    "aws-efs-csi-driver",
    "aws-mountpoint-s3-csi-driver",
    "cert-manager",
    "eks-node-monitoring-agent",
    "external-dns",
    "kube-state-metrics",
    "metrics-server",
    "snapshot-controller",
)


def changes_during_create_waits(app):
    """UpdateAddon and DeleteAddon calls between Terraform's CreateAddon and the end of the apply's polling."""
    requests, found = app.box.requests(), []
    for create in (each for each in requests if each.operation == "CreateAddon"):
        same = [
            each
            for each in requests
            if each.time > create.time
            and all(each.parameters.get(key) == create.parameters[key] for key in ("clusterName", "addonName"))
        ]
        last_poll = max(each.time for each in same if "terraform-provider-aws" in each.user_agent)
        found += [each for each in same if each.operation in ("UpdateAddon", "DeleteAddon") and each.time < last_poll]
    return found


def test_watch_repairs_and_post_makes_it_last(sandbox, tmp_path):
    app = App(sandbox("late-taint", patch_conflicts=True), tmp_path, PATIENT)

    output = app.deploy().text

    assert "taint dedicated=apps:NoSchedule is not tolerated" in output
    assert "repaired: Deployment kube-system/coredns in cluster main" in output, "post tells what watch did"
    assert output.count('"key": "dedicated"') == 1
    assert changes_during_create_waits(app) == []
    patch, update = app.repairs()
    assert (patch["repair"], update["repair"]) == ("add-tolerations", "update-addon")
    assert patch["after"] == [LATE, *patch["before"]]
    cluster = Driver(app.box, "main")
    assert json.loads(cluster.addon("coredns")["configurationValues"])["tolerations"] == patch["after"]
    deployment = cluster.get("/apis/apps/v1/namespaces/kube-system/deployments/coredns")
    assert "eksready" not in [each["manager"] for each in deployment["metadata"]["managedFields"]]
    assert all(node["spec"]["taints"][0]["key"] == "dedicated" for node in cluster.nodes())
    app.assert_settled("main", CORE)


def test_when_eks_will_not_have_the_patch(sandbox, tmp_path):
    box = sandbox("late-taint", reverts_edits_after=2, health_lag=6, patch_conflicts=True)
    app = App(box, tmp_path, CLUSTER.format(timeouts="create=45, repair=35, health_lag=5"))
    terraform = app.synth()

    failed = terraform.apply(check=False)

    assert "last state: 'DEGRADED'" in failed.text
    assert "repair-reverted" in failed.text
    assert 'cluster.add_addon("coredns", configuration={' in failed.text
    assert "its workloads keep running" in failed.text
    assert app.calls("UpdateAddon", "DeleteAddon") == []
    assert_nothing_lingers(app.state_home)

    # Nothing in the code has changed, so only the failed watch node can bring the watcher back.
    cluster, path = Driver(app.box, "main"), "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
    before = cluster.get(path)["metadata"]["uid"]
    app.box.configure(reverts_edits_after=None, health_lag=0)
    again = terraform.apply()

    assert "coredns is CREATING" in again.text or "coredns is DEGRADED" in again.text
    assert "changed add-tolerations" in again.text
    assert [call.parameters["preserve"] for call in app.calls("DeleteAddon")] == [True]
    assert cluster.get(path)["metadata"]["uid"] == before
    app.assert_settled("main", CORE)


def test_the_printed_way_out_works_while_eks_still_reverts_patches(sandbox, tmp_path):
    body = CLUSTER.format(timeouts="create=35, repair=25, health_lag=3")
    app = App(sandbox("late-taint", ignores_patched_health=True, reverts_edits_after=20), tmp_path, body)
    lines = [line.partition("(local-exec): ")[2] for line in app.synth().apply(check=False).stdout.splitlines()]
    start = next(index for index, line in enumerate(lines) if "cluster.add_addon(" in line)
    end = next(index for index, line in enumerate(lines) if index > start and line.strip() == "})")

    app.write(body + "    " + " ".join(line.strip() for line in lines[start : end + 1]))
    app.synth().apply()

    app.assert_settled("main", CORE)


def test_with_one_slot(sandbox, tmp_path):
    app = App(sandbox("late-taint"), tmp_path, PATIENT)

    app.synth().apply("-parallelism=1")

    assert [each["repair"] for each in app.repairs()] == ["add-tolerations", "update-addon"]
    assert changes_during_create_waits(app) == []
    app.assert_settled("main", CORE)


def test_under_opentofu_with_more_add_ons_than_slots(sandbox, tmp_path):
    body = PATIENT + "".join(f"    cluster.add_addon({name!r})\n" for name in OTHERS)
    # Any of them may be the one that waits for a slot, so the taint comes with whichever is first.
    taint = f"coredns,{','.join(OTHERS)}:dedicated=apps:NoSchedule"
    app = App(sandbox(taint_on_addon_create=taint, create_delay=4), tmp_path, body)

    app.synth("tofu").apply()

    patched = {each["addon"] for each in app.repairs() if each["repair"] == "add-tolerations"}
    assert {"coredns", "aws-ebs-csi-driver", "cert-manager", "kube-state-metrics"} <= patched
    assert changes_during_create_waits(app) == []
    app.assert_settled("main", (*CORE, *OTHERS), "tofu")


def test_with_two_clusters_in_one_stack(sandbox, tmp_path):
    body = """
        for name in ("blue", "green"):
            cluster = Cluster(stack, name, name=name, version="1.34", vpc=default_vpc)
            cluster.add_node_group("apps")
    """
    app = App(sandbox("late-taint"), tmp_path, body)

    app.synth().apply("-parallelism=2")

    patches = [each["cluster"].rpartition("/")[2] for each in app.repairs() if each["repair"] == "add-tolerations"]
    assert sorted(patches) == ["blue", "green"]
    assert changes_during_create_waits(app) == []
    assert app.statuses("blue") == dict.fromkeys(CORE, "ACTIVE")
    app.assert_settled("green", CORE)
