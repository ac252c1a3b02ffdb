"""Our own stack through an upgrade, changes that must delete nothing, and a plain destroy. The tests run in order."""

import json
import re

import pytest

from tests.sandbox.driver import Driver, eventually
from tests.support.app import CORE, App
from tests.teardown import scenes
from tests.upgrade.sampling import sampling

ADDONS = (*CORE, "aws-ebs-csi-driver")
CHANGES = ("UpdateClusterVersion", "UpdateNodegroupVersion", "UpdateAddon")


def stack(version, more='cluster.add_node_group("spare", min_size=1)'):
    return f"""
cluster = Cluster(stack, "eks", name="main", version="{version}")
cluster.add_node_group("apps", min_size=2, max_size=3)
cluster.add_addon("aws-ebs-csi-driver")
{more}
"""


@pytest.fixture(scope="module")
def app(module_sandbox, tmp_path_factory):
    box = module_sandbox(leaks_interfaces=True, karpenter=True)
    app = App(box, tmp_path_factory.mktemp("upgrade"), stack("1.33"))
    app.synth().apply()
    return app


def versions(cluster):
    return {name: cluster.addon(name)["addonVersion"] for name in ADDONS}


def default_version(cluster, name, kubernetes):
    (listed,) = cluster.eks.describe_addon_versions(addonName=name, kubernetesVersion=kubernetes)["addons"]
    return next(x["addonVersion"] for x in listed["addonVersions"] if x["compatibilities"][0]["defaultVersion"])


def add_strict_budget(cluster, **pod_spec):
    cluster.deploy("db", **pod_spec)
    cluster.kubectl("create", "pdb", "db", "--selector=app=db", "--max-unavailable=0")
    return eventually(lambda: cluster.ready_pods("app=db"))[0]["metadata"]


def test_an_upgrade_stops_for_an_insight_and_a_budget_and_lands_in_one_deploy_without_them(app, tmp_path):
    cluster = Driver(app.box, "main")
    old = versions(cluster)
    # An add-on that the stack does not know of, in a version that ends at 1.33.
    (listed,) = cluster.eks.describe_addon_versions(addonName="metrics-server", kubernetesVersion="1.33")["addons"]
    cluster.add_addon("metrics-server", addonVersion=listed["addonVersions"][-1]["addonVersion"])

    app.write(stack("1.34"))
    terraform = app.synth()
    by_terraform = terraform.apply(check=False)
    by_eksready = app.run("eksready", "apply", f"-chdir={terraform.folder}", "-auto-approve", check=False)
    terraform.run("plan", "-out=plan")
    checked = app.run("eksready", "check", "--live", str(terraform.folder / "plan"), check=False)
    for stopped in (by_terraform, by_eksready, checked):
        assert (stopped.returncode, '"EKS add-on version compatibility" is in ERROR' in stopped.text) == (1, True)
    assert "Stopped before applying this plan" in by_eksready.text
    assert (app.calls(*CHANGES), cluster.describe()["version"]) == ([], "1.33")

    bridge = re.search(r"metrics-server (\S+) runs on both 1.33 and 1.34", by_eksready.text)[1]
    updated = cluster.update_addon("metrics-server", addonVersion=bridge)
    eventually(lambda: updated()["status"] == "Successful")
    assert (
        "Cluster main is ready for Kubernetes 1.34" in app.run("eksready", "doctor", "main", "--upgrade-to=1.34").text
    )
    cure = app.calls(*CHANGES)

    pod = add_strict_budget(cluster)
    stopped = terraform.apply(check=False)
    assert stopped.returncode == 1
    assert f"disruption budget default/db (maxUnavailable 0) holds pod default/{pod['name']}" in stopped.text
    assert (app.calls(*CHANGES), cluster.describe()["version"], versions(cluster)) == (cure, "1.33", old)

    cluster.kubectl("delete", "pdb", "db")
    with sampling(lambda: len(cluster.ready_pods("k8s-app=kube-dns"))) as counts:
        terraform.apply()
    assert len(counts) > 10 and min(counts) >= 1
    assert versions(cluster) == {name: default_version(cluster, name, "1.34") for name in ADDONS} != old
    assert {each["status"]["nodeInfo"]["kubeletVersion"][:5] for each in cluster.nodes()} == {"v1.34"}
    order = [each.parameters.get("addonName", each.operation) for each in app.calls(*CHANGES)]
    expected = ["UpdateClusterVersion", "kube-proxy", "UpdateNodegroupVersion", "UpdateNodegroupVersion", "coredns"]
    assert [each for each in order if each in expected] == expected
    cluster.call("delete_addon", addonName="metrics-server")
    eventually(lambda: "metrics-server" not in cluster.call("list_addons")["addons"])
    app.assert_settled("main", ADDONS)

    # EKS's default for 1.34 changes, as it does every few weeks.
    (listed,) = cluster.eks.describe_addon_versions(addonName="coredns")["addons"]
    other = next(x for x in reversed(listed["addonVersions"]) if x["addonVersion"] != versions(cluster)["coredns"])
    for entry in listed["addonVersions"]:
        entry["compatibilities"] = [{"clusterVersion": "1.34", "defaultVersion": entry is other}]
    (tmp_path / "offers/coredns").mkdir(parents=True)
    (tmp_path / "offers/coredns/addon.json").write_text(json.dumps(listed))
    app.box.configure(addon_data=str(tmp_path / "offers"))
    assert default_version(cluster, "coredns", "1.34") != versions(cluster)["coredns"]
    assert terraform.plan_is_empty()
    app.box.configure(addon_data=None)
    cluster.kubectl("delete", "deployment", "db", "--cascade=foreground")


def test_only_a_destroy_deletes_and_a_plain_one_finishes(app):
    box, terraform, cluster = app.box, app.terraform(), Driver(app.box, "main")
    scenes.add_balancers(cluster)
    pod = add_strict_budget(cluster, nodeSelector={"eks.amazonaws.com/nodegroup": "apps"})
    before = (scenes.objects(cluster), scenes.balancers(box))

    # At once: an update, the removal of a node group, and the replacement of every guard node that stays.
    app.write(stack(cluster.describe()["version"], 'cluster.add_addon("coredns", configuration={"replicaCount": 3})'))
    app.synth()
    guards = [each for each in terraform.addresses() if "_guard_" in each and "spare" not in each]
    terraform.apply(*(f"-replace={each}" for each in guards))
    assert cluster.call("list_nodegroups")["nodegroups"] == ["apps"]
    assert (scenes.objects(cluster), scenes.balancers(box), scenes.changes_by_eksready(box)) == (*before, [])
    assert [each["metadata"]["uid"] for each in cluster.ready_pods("app=db")] == [pod["uid"]]

    cluster.add_pool("big")
    cluster.deploy("karpenter")
    cluster.deploy("batch", nodeSelector={"pool": "big"})
    eventually(lambda: scenes.karpenter_instances(box))
    output = terraform.destroy().output
    assert all(f"deleted  {each}" in output for each in ("network interface", "load balancer", "instance"))
    assert box.leftovers() == []
