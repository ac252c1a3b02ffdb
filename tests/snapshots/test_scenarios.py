"""In each of the sandbox's scenarios, the live run, the snapshot and the anonymized snapshot agree."""

import pytest

from eksready_sandbox import SCENARIOS
from tests.doctor import clinic
from tests.sandbox.driver import Driver, eventually
from tests.snapshots.taking import agreed

FOR_METRICS = {"for": "metrics"}


def tainted_nodes(cluster):
    cluster.kubectl("taint", "nodes", "--all", "dedicated=apps:NoSchedule")
    cluster.add_addon("metrics-server", wait_for="DEGRADED")
    yield cluster, "addon-unschedulable", 300
    cluster.kubectl("taint", "nodes", "--all", "dedicated-")


def late_taint(cluster):
    cluster.add_addon("coredns", {"podLabels": {"again": "yes"}}, None, resolveConflicts="OVERWRITE")
    eventually(lambda: clinic.tainted(cluster, "dedicated"))
    cluster.kubectl("delete", "pods", "--namespace=kube-system", "--selector=k8s-app=kube-dns")
    yield cluster, "addon-unschedulable", 300
    cluster.kubectl("taint", "nodes", "--all", "dedicated-")


def _second(cluster):
    if "second" not in cluster.eks.list_clusters()["clusters"]:
        Driver.create(cluster.box, "second", resourcesVpcConfig=clinic.PRIVATE, bootstrapSelfManagedAddons=False)
    return Driver(cluster.box, "second")


def no_nodes(cluster):
    second = _second(cluster)
    second.add_group("none", wait_for="CREATE_FAILED")
    yield second, "nodes-cannot-join", 300
    second.remove_groups()


def fargate_only(cluster):
    second = _second(cluster)
    second.add_profile("system", {"namespace": "kube-system"})
    second.add_addon("coredns", wait_for="DEGRADED")
    yield second, "addon-unschedulable", 300
    second.remove_addons()


def slow_nodes(cluster):
    cluster.box.configure(join_delay=600, join_deadline=600)  # Its own delay would end between two of the runs.
    cluster.add_group("late", wait_for=None, labels=FOR_METRICS)
    cluster.add_addon("metrics-server", {"nodeSelector": FOR_METRICS}, "DEGRADED")
    yield cluster, "addon-unschedulable", 300


def private_endpoint(cluster):
    cluster.add_addon("metrics-server", {"nodeSelector": FOR_METRICS}, "DEGRADED")
    yield cluster, "addon-unhealthy", 300


def scale_from_zero(cluster):
    cluster.add_group("idle", 0, labels=FOR_METRICS)
    cluster.add_addon("metrics-server", {"nodeSelector": FOR_METRICS})
    yield cluster, None, 300


def karpenter_uninitialized(cluster):
    clinic.add_pool(cluster, 6, stuck=5)
    yield cluster, "karpenter-uninitialized", 1


def uninitialized_nodes(cluster):
    clinic.relaunch(cluster)
    yield cluster, "uninitialized-nodes", 1
    cluster.box.configure(organization_denies=())
    eventually(lambda: not clinic.tainted(cluster))


def pdb_blocks_delete(cluster):
    cluster.deploy("web")
    spec = {"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 0}
    cluster.apply({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec})
    yield cluster, "drain-blocked", 300
    cluster.kubectl("delete", "pdb,deployment", "web")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_three_runs_agree(cluster, scenario, tmp_path):
    cluster.box.configure(**SCENARIOS[scenario])
    for subject, rule, grace in globals()[scenario.replace("-", "_")](cluster):
        option = f"--grace={grace}"
        eventually(lambda: rule in (None, *(x["rule"] for x in clinic.doctor(subject, option)["findings"])))  # noqa: B023
        assert rule in (None, *(each["rule"] for each in agreed(subject, tmp_path, option)["findings"]))
