"""The upgrade and rollout steps, without Terraform."""

import json

import pytest

from tests.doctor import clinic
from tests.sandbox.driver import Driver, eventually, refusal
from tests.support.guard import run_guard

ONLY_OLD, ONLY_NEW = "v1.11.1-eksbuild.4", "v1.13.2-eksbuild.1"


@pytest.fixture(scope="module")
def cluster(module_sandbox):
    cluster = Driver.create(module_sandbox(eviction_deadline=1, old_certificates=True), "main", version="1.33")
    cluster.add_group("apps")
    cluster.add_group("other")
    cluster.deploy("db", nodeSelector={"eks.amazonaws.com/nodegroup": "apps"})
    cluster.kubectl("create", "pdb", "db", "--selector=app=db", "--min-available=1")
    eventually(lambda: cluster.ready_pods("app=db"))
    return cluster


@pytest.mark.parametrize(
    ("version", "pins", "words"),
    [
        ("1.35", {}, "would skip from 1.33 to 1.35"),
        ("1.34", {"coredns": ONLY_OLD}, f"coredns {ONLY_OLD} is not offered for Kubernetes 1.34"),
        ("1.33", {"coredns": ONLY_NEW}, f"coredns {ONLY_NEW} is not offered for Kubernetes 1.33"),
        ("1.34", {"coredns": ONLY_NEW}, ""),
    ],
)
def test_versions(cluster, tmp_path, version, pins, words):
    result = run_guard(cluster, tmp_path, "upgrade", upgrade={"version": version, "pins": pins})
    assert (result.returncode, words in result.stderr) == (1 if words else 0, True)


def test_a_cluster_that_does_not_exist_yet_passes(cluster, tmp_path):
    new = {"name": "new", "arn": cluster.describe()["arn"].replace("/main", "/new")}
    rollouts = [{"group": "apps", "version": "1.35"}]
    assert (
        run_guard(cluster, tmp_path, "upgrade", cluster=new, upgrade={"version": "1.35"}, rollouts=rollouts).returncode
        == 0
    )


def test_a_cluster_that_these_credentials_cannot_see_is_not_taken_for_new(cluster, tmp_path):
    unseen = {"name": "unseen", "arn": "arn:aws:eks:us-east-1:999999999999:cluster/unseen"}
    result = run_guard(cluster, tmp_path, "upgrade", cluster=unseen, upgrade={"version": "1.35"})
    assert (result.returncode, "These credentials lead to" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "rollout",
    [{"group": "apps", "version": "1.33"}, {"group": "other", "version": "1.34"}, {"group": "new", "version": "1.34"}],
    ids=["nothing rolls", "the budget is on other nodes", "a new group"],
)
def test_a_budget_stops_no_deploy_that_it_would_not_fail(cluster, tmp_path, rollout):
    result = run_guard(cluster, tmp_path, "rollout", rollouts=[rollout])
    assert (result.returncode, result.output) == (0, "")


def test_a_new_group_that_eks_would_refuse_is_not_sent(cluster, tmp_path):
    def rollout(**shape):
        return run_guard(cluster, tmp_path, "rollout", rollouts=[{"group": "new", "shape": shape}])

    ec2, arm = cluster.box.client("ec2"), {"instanceTypes": ["m7g.large"]}
    vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    elsewhere = ec2.create_subnet(VpcId=vpc, CidrBlock="10.9.0.0/24")["Subnet"]["SubnetId"]
    own = cluster.eks.describe_cluster(name="main")["cluster"]["resourcesVpcConfig"]["subnetIds"]
    assert "does not run on m7g.large" in rollout(amiType="AL2023_x86_64_STANDARD", **arm).stderr
    assert "not in the cluster's VPC" in rollout(subnets=[elsewhere]).stderr
    assert rollout(amiType="AL2023_ARM_64_STANDARD", subnets=own, **arm).returncode == 0


def test_an_addon_that_eks_would_refuse_is_not_sent(cluster, tmp_path):
    (offered,) = cluster.eks.describe_addon_versions(addonName="metrics-server", kubernetesVersion="1.33")["addons"]

    def pre(version=offered["addonVersions"][0]["addonVersion"], values='{"replicas": 1}'):
        addon = {"name": "metrics-server", "version": version, "declares_values": True, "values": values}
        return run_guard(cluster, tmp_path, "pre", addon)

    unlisted, mistyped = pre(version="v9.9.9-eksbuild.1"), pre(values='{"replicas": "two"}')
    assert (unlisted.returncode, mistyped.returncode, pre().returncode) == (1, 1, 0)
    assert "version-unsupported" in unlisted.stdout and "replicas: must be of type integer" in mistyped.stdout


def test_a_rollout_goes_on_when_kubernetes_cannot_be_asked(cluster, tmp_path):
    cluster.box.configure(kubernetes_reachable=False)
    result = run_guard(cluster, tmp_path, "rollout", rollouts=[{"group": "apps", "version": "1.34"}])
    cluster.box.configure(kubernetes_reachable=True)
    assert (result.returncode, "cannot be reached" in result.stdout) == (0, True)


def test_the_budget_that_ends_a_rollout_is_named_beforehand(cluster, tmp_path):
    """It upgrades the module's cluster, so it follows the tests that need 1.33."""
    assert "InvalidParameter" in refusal(cluster.eks.update_cluster_version, name="main", version="1.35")
    cluster.eks.update_cluster_version(name="main", version="1.34")
    started = cluster.call("update_nodegroup_version", nodegroupName="apps")["update"]["id"]

    def errors():
        return cluster.eks.describe_update(name="main", nodegroupName="apps", updateId=started)["update"].get("errors")

    assert eventually(errors)[0]["errorCode"] == "PodEvictionFailure"
    (blocked,) = (each for each in clinic.doctor(cluster)["findings"] if each["rule"] == "drain-blocked")
    assert (blocked["severity"], "node group apps failed with PodEviction" in clinic.text(blocked)) == ("error", True)

    rollouts = [{"group": "apps", "version": "1.34"}]
    result = run_guard(cluster, tmp_path, "rollout", rollouts=rollouts)
    assert result.returncode == 1
    assert "error  drain-blocked  apps" in result.stdout
    assert "disruption budget default/db (minAvailable 1) holds pod default/db-" in result.stdout
    warned = run_guard(cluster, tmp_path, "rollout", rollouts=rollouts, env={"EKSREADY_GUARD": "warn"})
    assert (warned.returncode, "default/db" in warned.stdout) == (0, True)


def test_a_budget_over_a_jobs_pod_stops_the_rollout(cluster, tmp_path):
    pod = {"containers": [{"name": "main", "image": "registry.invalid/main"}], "restartPolicy": "Never"}
    pod["nodeSelector"] = {"eks.amazonaws.com/nodegroup": "other"}
    template = {"metadata": {"labels": {"app": "batch"}}, "spec": pod}
    job = {"metadata": {"name": "batch", "namespace": "default"}, "spec": {"template": template}}
    cluster.box.configure(job_duration=3600)
    cluster.apply({"apiVersion": "batch/v1", "kind": "Job", **job})
    eventually(lambda: cluster.ready_pods("app=batch"))
    cluster.kubectl("create", "pdb", "batch", "--selector=app=batch", "--max-unavailable=1")
    eventually(lambda: "SyncFailed" in cluster.kubectl("get", "pdb", "batch", "-o", "json"))

    result = run_guard(cluster, tmp_path, "rollout", rollouts=[{"group": "other", "version": "1.34"}])

    cluster.kubectl("delete", "pdb,job", "batch")
    assert (result.returncode, "scale subresource" in result.stdout) == (1, True)


def test_a_replacement_stops_for_pods_that_select_the_groups_name(cluster, tmp_path):
    wanted = {"group": "apps", "shape": {"instanceTypes": ["m6i.large"]}}
    replaced = wanted | {"shape": {"instanceTypes": ["m5.large"]}}
    results = [
        run_guard(cluster, tmp_path, "rollout", rollouts=[x]) for x in (wanted, replaced, replaced | {"forced": True})
    ]
    assert [each.returncode for each in results] == [0, 1, 0]
    assert "default/db-" in results[1].stderr and "eksready/node-group=apps" in results[1].stderr


def test_no_group_is_created_while_an_addon_that_its_nodes_need_has_failed(cluster, tmp_path):
    cluster.box.configure(addon_fault="eks-pod-identity-agent:InternalFailure")
    cluster.add_addon("eks-pod-identity-agent", wait_for="CREATE_FAILED")
    needs = {"node_addons": ["eks-pod-identity-agent"]}
    new, old = (run_guard(cluster, tmp_path, "rollout", rollouts=[{"group": x}], **needs) for x in ("new", "other"))
    assert (new.returncode, old.returncode) == (1, 0)
    assert "eks-pod-identity-agent is CREATE_FAILED, so new nodes would not work" in new.stderr


def test_derived_values_do_not_erase_those_that_were_never_in_the_code(cluster, tmp_path):
    cluster.add_addon("metrics-server", {"replicas": 1})
    addon = {"name": "metrics-server", "declares_values": True, "values": "{}"}
    stopped = run_guard(cluster, tmp_path, "pre", addon | {"derived": '{"tolerations": []}'})
    assert (stopped.returncode, "not in the code (replicas)" in stopped.stderr) == (1, True)
    cluster.update_addon("metrics-server", {"replicas": 1, "tolerations": []})
    assert run_guard(cluster, tmp_path, "pre", addon | {"derived": '{"tolerations": []}'}).returncode == 0


def test_post_judges_an_update_by_the_pods(cluster, tmp_path):
    cluster.add_addon("coredns", resolveConflicts="OVERWRITE")
    cluster.update_addon("coredns", {"corefile": ".:53 {\n    errors\n}\n"})
    eventually(lambda: not cluster.ready_pods("k8s-app=kube-dns"))
    addon = {"name": "coredns", "declares_values": True, "timeouts": {"repair": 1, "health_lag": 1}}
    result = run_guard(cluster, tmp_path, "post", addon)
    assert (result.returncode, "Not healthy" in result.stderr) == (1, True)


def test_insights_follow_from_old_kubelets_and_a_deprecated_api(cluster, tmp_path):
    """It takes the control plane to 1.36, so it comes last."""
    for version in ("1.35", "1.36"):
        cluster.eks.update_cluster_version(name="main", version=version)
    cluster.get("/apis/storage.k8s.io/v1beta1/volumeattributesclasses")

    def guard(**more):
        return run_guard(cluster, tmp_path, "upgrade", upgrade={"version": "1.37", **more})

    stopped, forced = guard(), guard(forced=True)

    assert (stopped.returncode, forced.returncode) == (1, 0)
    for words in (
        '"Deprecated APIs removed in Kubernetes v1.37" is in ERROR',
        "/apis/storage.k8s.io/v1beta1/volumeattributesclasses is called",
        '"Kubelet version skew" is in ERROR',
        '"kube-proxy version skew" is in ERROR',
        "Kubelets would trail 1.37",
        "kube-proxy would trail 1.37",
    ):
        assert words in stopped.text and words in forced.text
    fleet = clinic.run(cluster.box, "doctor", "--all", "--upgrade-to=1.37", "--format=sarif")
    assert (
        fleet.returncode,
        "upgrade-insight" in {x["ruleId"] for x in json.loads(fleet.stdout)["runs"][0]["results"]},
    ) == (1, True)
