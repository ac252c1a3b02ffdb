"""Teardown of clusters that run, with real evictions and the real disruption controller."""

import json
import re
import subprocess

import pytest

from tests.sandbox.driver import eventually, make_role
from tests.support.app import read_audit
from tests.teardown import scenes
from tests.teardown.scenes import eksready

EBS = "aws-ebs-csi-driver"


def add_ebs_driver(cluster):
    role = make_role(
        cluster.box, f"{cluster.name}-ebs", "pods.eks.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy"
    )
    cluster.add_addon("eks-pod-identity-agent")
    cluster.add_addon(EBS, podIdentityAssociations=[{"serviceAccount": "ebs-csi-controller-sa", "roleArn": role}])


@pytest.mark.main_scenario
def test_a_drain_that_hangs_on_a_budget_finishes_after_teardown(sandbox, tmp_path):
    box = sandbox()
    cluster = scenes.cluster_in(box, "shop", size=3)
    add_ebs_driver(cluster)
    cluster.add_addon("coredns", resolveConflicts="OVERWRITE")
    nodes = [each["metadata"]["name"] for each in cluster.nodes()]
    cluster.kubectl("cordon", *nodes)

    def drain(seconds):
        options = ("--ignore-daemonsets", "--delete-emptydir-data", f"--timeout={seconds}s")
        return cluster.try_kubectl("drain", *nodes, *options)

    def hangs():
        """A drain this short may end before it has come to the second pod."""
        refused = re.search(r"ebs-csi-controller.*would violate the pod's disruption budget", drain(3).stderr)
        return refused and len(cluster.ready_pods("app=ebs-csi-controller")) == 1

    eventually(hangs)
    (held,) = cluster.ready_pods("app=ebs-csi-controller")
    findings = json.loads(eksready(box, tmp_path, "doctor", "shop", "--format", "json").stdout)["findings"]
    assert any("budget" in text and held["metadata"]["name"] in text for text in map(json.dumps, findings))

    volume = box.client("ec2").create_volume(AvailabilityZone="us-east-1a", Size=8)["VolumeId"]
    spec = {"capacity": {"storage": "8Gi"}, "accessModes": ["ReadWriteOnce"]}
    spec["csi"] = {"driver": "ebs.csi.aws.com", "volumeHandle": volume}
    cluster.apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"}, "spec": spec})
    mistyped = eksready(box, tmp_path, "teardown", "shpo", "--yes")
    assert (mistyped.returncode, "Did you mean shop?" in mistyped.stderr) == (2, True)
    assert eksready(box, tmp_path, "teardown", "shop", "--yes", "--region", "eu-west-1").returncode == 2

    before = scenes.objects(cluster)
    shown = eksready(box, tmp_path, "teardown", "shop", "--dry-run")
    assert (shown.returncode, f"keep    volume {volume}" in shown.stdout) == (0, True)
    assert f"delete  add-on {EBS}" in shown.stdout
    assert "delete  PodDisruptionBudget kube-system/ebs-csi-controller" in shown.stdout
    assert [eksready(box, tmp_path, "teardown", "shop", answer=each).returncode for each in ("yes\n", "")] == [1, 1]
    cluster.eks.update_cluster_config(name="shop", deletionProtection=True)
    protected = eksready(box, tmp_path, "teardown", "shop", "--yes")
    assert (protected.returncode, "deletion protection" in protected.stderr) == (1, True)
    cluster.eks.update_cluster_config(name="shop", deletionProtection=False)
    box.configure(kubernetes_reachable=False)
    assert eksready(box, tmp_path, "teardown", "shop", "--yes").returncode == 3
    box.configure(kubernetes_reachable=True)
    assert (scenes.objects(cluster), scenes.changes_by_eksready(box), read_audit(tmp_path)) == (before, [], [])

    assert eksready(box, tmp_path, "teardown", "shop", answer="shop\n").returncode == 0
    assert cluster.call("list_addons")["addons"] == ["eks-pod-identity-agent"]
    assert cluster.ready_pods("k8s-app=kube-dns"), "the last pods still need DNS"
    assert {f"add-on {EBS}", "PodDisruptionBudget kube-system/coredns"} <= {x["target"] for x in read_audit(tmp_path)}
    assert drain(60).returncode == 0
    assert "nothing of shop to delete" in eksready(box, tmp_path, "teardown", "shop").stdout


def kill_after_each_deletion(box, folder, name):
    """Runs teardown again and again, until a run finds nothing to delete. Returns what was deleted, in order."""
    deleted = []
    while len(deleted) < 30:
        command = ["eksready", "teardown", name, "--yes"]
        with subprocess.Popen(command, env=scenes.environment(box, folder), stdout=subprocess.PIPE, text=True) as run:
            line = next((each for each in run.stdout if each.startswith("deleted")), None)
            if line is None:
                assert run.wait() == 0
                return deleted
            run.kill()
        deleted.append(line.removeprefix("deleted").strip())
    raise AssertionError(f"it never finished: {deleted}")


def test_killed_at_every_step_it_finishes_and_spares_a_cluster_with_a_similar_name(sandbox, tmp_path):
    box = sandbox(karpenter=True, leaks_interfaces=True)
    neighbour = scenes.cluster_in(box, "shop-2")
    scenes.add_balancers(neighbour)
    scenes.add_karpenter_node(neighbour)
    neighbour.add_group("old")
    neighbour.call("delete_nodegroup", nodegroupName="old")
    eventually(lambda: neighbour.call("list_nodegroups")["nodegroups"] == ["apps"])
    assert box.client("ec2").describe_network_interfaces(Filters=[{"Name": "status", "Values": ["available"]}])[
        "NetworkInterfaces"
    ]
    theirs, their_objects = box.leftovers(), scenes.objects(neighbour)

    cluster = scenes.cluster_in(box, "shop")
    cluster.add_addon("metrics-server")
    scenes.add_balancers(cluster)
    scenes.add_karpenter_node(cluster)
    deleted = kill_after_each_deletion(box, tmp_path, "shop")
    assert deleted[0] == "Ingress default/web"
    assert (len(scenes.balancers(box)), len(scenes.karpenter_instances(box))) == (2, 1)
    assert (cluster.node_claims(), cluster.call("list_addons")["addons"]) == ([], [])

    cluster.remove_groups()
    cluster.eks.delete_cluster(name="shop")
    assert set(box.leftovers()) > set(theirs)
    deleted = kill_after_each_deletion(box, tmp_path, "shop")
    assert deleted[0].startswith("network interface")
    assert (box.leftovers(), scenes.objects(neighbour)) == (theirs, their_objects)
