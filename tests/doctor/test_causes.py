"""Each test sets up a cause, sees doctor name it, removes it, and sees doctor quiet."""

import json

import pytest

from tests.doctor import clinic
from tests.doctor.clinic import becomes_quiet, doctor, errors, first_cause
from tests.sandbox.driver import Driver, eventually, make_role, make_subnet
from tests.support.app import read_audit

pytestmark = pytest.mark.slow

OVERWRITE = {"resolveConflicts": "OVERWRITE"}


def budget(name, app, **limit):
    spec = {"selector": {"matchLabels": {"app": app}}, **limit}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec}


def test_a_healthy_cluster_is_only_read(cluster):
    cluster.add_addon("metrics-server")
    cluster.add_addon("vpc-cni", resolveConflicts="OVERWRITE")

    assert doctor(cluster, "--grace=1") == {"schema_version": 1, "findings": [], "not_checked": []}
    ours = {each.operation for each in cluster.box.requests() if "eksready" in each.user_agent}
    assert {"DescribeAddon", "GetRole"} <= ours
    assert all(each.startswith(("Describe", "List", "Get")) for each in ours)


def test_tainted_nodes_then_a_stale_status(cluster):
    cluster.kubectl("taint", "nodes", "--all", "dedicated=apps:NoSchedule")
    cluster.add_addon("metrics-server", wait_for="DEGRADED")
    report = first_cause(cluster, "addon-unschedulable", "dedicated=apps:NoSchedule")
    assert "InsufficientNumberOfReplicas" in clinic.text(report["findings"][1])

    cluster.box.configure(kubernetes_reachable=False)
    private = doctor(cluster)
    assert [(x["rule"], x["severity"]) for x in private["findings"]] == [("addon-unhealthy", "warning")]
    assert [each["rule"] for each in private["not_checked"]] == ["kubernetes"]

    cluster.box.configure(kubernetes_reachable=True, health_lag=600)
    cluster.kubectl("taint", "nodes", "--all", "dedicated-")
    first_cause(cluster, "addon-unhealthy", "DEGRADED although its pods are healthy", severity="note")
    cluster.box.configure(health_lag=0)
    becomes_quiet(cluster)


def test_workloads_that_are_stopped_or_deleted(cluster, tmp_path):
    def coredns(verb, *more):
        cluster.kubectl(verb, "--namespace=kube-system", "deployment/coredns", *more)

    coredns("scale", "--replicas=0")
    first_cause(cluster, "addon-stopped", "scaled to 0", "--replicas=2")
    coredns("scale", "--replicas=2")

    cluster.add_addon("coredns", {"podAnnotations": {"note": "\U0001f600 \x85\u2028"}}, **OVERWRITE)
    eventually(
        lambda: "\U0001f600 \x85\u2028" in cluster.pods("k8s-app=kube-dns")[0]["metadata"]["annotations"].values()
    )
    cluster.add_addon("fluent-bit")
    assert doctor(cluster) == {"schema_version": 1, "findings": [], "not_checked": []}
    coredns("delete")
    cluster.kubectl("delete", "--namespace=fluent-bit", "daemonset/fluent-bit")
    cluster.await_addon("fluent-bit", "DEGRADED")
    assert errors(first_cause(cluster, "addon-stopped", "Deployment kube-system/coredns")) == ["addon-stopped"] * 2

    refused = clinic.heal(cluster, tmp_path)
    assert (refused.returncode, "--allow update-addon" in refused.stdout, read_audit(tmp_path)) == (1, True, [])
    assert clinic.heal(cluster, tmp_path, "--allow=update-addon").returncode == 0
    assert [each["repair"] for each in read_audit(tmp_path)] == ["update-addon"] * 2
    assert len(cluster.ready_pods("k8s-app=kube-dns")) == 2
    becomes_quiet(cluster)


def test_a_self_managed_cni_that_crashes_then_the_only_group_at_zero(cluster, tmp_path):
    iam = cluster.box.client("iam")
    attachment = {"RoleName": "node", "PolicyArn": "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"}
    iam.detach_role_policy(**attachment)
    report = first_cause(cluster, "identity-missing", "AmazonEKS_CNI_Policy")
    assert "CrashLoopBackOff" in clinic.text(report["findings"][1])
    assert (clinic.heal(cluster, tmp_path, "--allow=update-addon").returncode, read_audit(tmp_path)) == (1, [])
    iam.attach_role_policy(**attachment)

    cluster.call("update_nodegroup_config", nodegroupName="system", scalingConfig={"desiredSize": 0})
    first_cause(cluster, "addon-unschedulable", "no running node", "--nodegroup-name system")
    eventually(lambda: cluster.group("system")["status"] == "ACTIVE")
    cluster.call("update_nodegroup_config", nodegroupName="system", scalingConfig={"desiredSize": 1})
    becomes_quiet(cluster)


def test_a_secret_that_kubernetes_quotes_is_in_no_report(cluster, tmp_path):
    cluster.add_addon("metrics-server", {"podLabels": {"api-token": 'CANARY"secret'}}, "CREATE_FAILED")
    outputs = [f"--output={each}={tmp_path / each}" for each in ("text", "json", "markdown", "sarif")]
    doctor(cluster, *outputs)
    assert [("withheld" in x.read_text(), "CANARY" in x.read_text()) for x in tmp_path.iterdir()] == [(True, False)] * 4


def test_an_addon_that_stays_creating(cluster):
    cluster.box.configure(create_delay=600)
    cluster.add_addon("metrics-server", wait_for=None)
    assert errors(doctor(cluster)) == []
    first_cause(cluster, "addon-unhealthy", "CREATING", "none of its workloads exists", grace=1)
    cluster.box.configure(create_delay=0)
    becomes_quiet(cluster)


def test_a_rollout_that_waits_for_a_node_is_no_error(cluster):
    cluster.add_addon("metrics-server")
    cluster.box.configure(join_delay=600, join_deadline=600)
    cluster.add_group("late", wait_for=None, labels={"for": "metrics"})
    cluster.update_addon("metrics-server", {"nodeSelector": {"for": "metrics"}})
    report = first_cause(cluster, "addon-unschedulable", "waiting for a node", severity="note")
    assert errors(report) == []
    first_cause(cluster, "nodes-may-not-join", "No instance of group late has joined", grace=1)
    cluster.box.configure(join_delay=0)
    becomes_quiet(cluster)


def test_nodes_that_cannot_be_launched(cluster):
    cluster.box.configure(instance_quota=1)
    cluster.add_group("more", wait_for="CREATE_FAILED")
    first_cause(cluster, "nodes-cannot-join", "VcpuLimitExceeded")
    cluster.call("delete_nodegroup", nodegroupName="more")
    becomes_quiet(cluster)


@pytest.mark.parametrize(
    "code", ["InternalFailure", "ClusterUnreachable", "UnsupportedAddonModification", "AddonPermissionFailure"]
)
def test_a_fault_of_ekss_own(cluster, code):
    cluster.box.configure(addon_fault=f"metrics-server:{code}")
    cluster.add_addon("metrics-server", wait_for="CREATE_FAILED")
    first_cause(cluster, "addon-health-issue", code)


def test_a_missing_subscription_binding_or_prerequisite(cluster):
    cluster.add_addon("kubecost_kubecost", wait_for="CREATE_FAILED")
    first_cause(cluster, "addon-health-issue", "AddonSubscriptionNeeded", "Marketplace")
    cluster.remove_addons()

    cluster.add_addon("adot", wait_for="CREATE_FAILED")
    report = first_cause(cluster, "prerequisite-not-ready", "cert-manager")
    assert "K8sResourceNotFound" in clinic.text(report["findings"][1])
    cluster.remove_addons()

    cluster.bind_addon_manager(False)
    cluster.add_addon("metrics-server", wait_for="CREATE_FAILED")
    first_cause(cluster, "addon-health-issue", "AccessDenied", "eks:addon-manager")
    cluster.bind_addon_manager(True)
    cluster.update_addon("metrics-server")
    becomes_quiet(cluster)


@pytest.mark.parametrize(("resource", "status"), [("deployments", "CREATE_FAILED"), ("pods", None)])
def test_a_webhook_with_nothing_behind_it(cluster, resource, status):
    cluster.add_dead_webhook(resource)
    first_cause(cluster, "webhook-blocks", "policy.example.com", severity="warning")

    cluster.add_addon("metrics-server", wait_for=status)
    said = "AdmissionRequestDenied" if status == "CREATE_FAILED" else "Deployment kube-system/metrics-server"
    first_cause(cluster, "webhook-blocks", "policy.example.com", "default/policy, which has no endpoints", said)
    cluster.remove_dead_webhook(resource)
    cluster.remove_addons()
    cluster.add_addon("metrics-server")
    becomes_quiet(cluster)


def test_a_corefile_without_ready_and_a_conflict(cluster):
    cluster.add_addon("coredns", {"corefile": ".:53 {\n  health\n}\n", "replicaCount": 3}, "DEGRADED", **OVERWRITE)
    first_cause(cluster, "corefile-without-ready", grace=1)
    cluster.update_addon("coredns", {})
    cluster.await_addon("coredns", "ACTIVE")
    becomes_quiet(cluster)

    patch = json.dumps({"data": {"Corefile": ".:53 {\n ready\n}\n"}})
    cluster.kubectl("patch", "configmap", "coredns", "-n", "kube-system", "-p", patch)
    cluster.update_addon("coredns", {"replicaCount": 1}, resolveConflicts="NONE")
    first_cause(cluster, "configuration-conflict", "ConfigurationConflict", ".data.Corefile")
    cluster.update_addon("coredns", **OVERWRITE)
    becomes_quiet(cluster)


def test_an_identity_that_is_missing_then_wrong_then_late(cluster, tmp_path):
    cluster.add_addon("eks-pod-identity-agent")
    cluster.add_addon("aws-ebs-csi-driver", wait_for="DEGRADED")
    first_cause(cluster, "identity-missing", "no IAM role of its own", "ec2:CreateVolume")

    role = make_role(cluster.box, "ebs", "pods.eks.amazonaws.com")
    account = {"namespace": "kube-system", "serviceAccount": "ebs-csi-controller-sa"}
    cluster.call("create_pod_identity_association", roleArn=role, **account)
    first_cause(cluster, "identity-missing", "role ebs does not allow")

    managed = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"
    cluster.box.client("iam").attach_role_policy(RoleName="ebs", PolicyArn=managed)
    first_cause(cluster, "pods-need-restart", "before the add-on's IAM identity")
    assert clinic.heal(cluster, tmp_path).returncode == 0
    becomes_quiet(cluster)


def test_a_full_subnet(cluster):
    subnet = make_subnet(cluster.box, cluster.describe()["resourcesVpcConfig"]["vpcId"], "192.168.255.0/28")
    cluster.add_group("small", subnets=[subnet], labels={"for": "many"})
    cluster.deploy("many", 11, nodeSelector={"for": "many"})
    first_cause(cluster, "addresses-exhausted", subnet, "0 free addresses", "default/many-")
    cluster.kubectl("delete", "deployment", "many")
    becomes_quiet(cluster)


def test_a_node_with_no_pod_slot(cluster):
    cluster.add_group("tiny", instanceTypes=["t3.micro"], labels={"for": "metrics"})
    cluster.add_addon("metrics-server", {"nodeSelector": {"for": "metrics"}, "replicas": 3}, "DEGRADED")
    first_cause(cluster, "too-few-pod-slots", "Too many pods", "that it can use: 4", grace=1)
    cluster.update_addon("metrics-server", {"nodeSelector": {"for": "metrics"}, "replicas": 2})
    becomes_quiet(cluster)


def test_budgets(cluster):
    cluster.deploy("web", 2)
    cluster.apply(budget("web", "web", maxUnavailable=1))
    eventually(lambda: len(cluster.ready_pods("app=web")) == 2)
    becomes_quiet(cluster)

    cluster.apply(budget("twin", "web", minAvailable=1))
    first_cause(cluster, "drain-blocked", "default/web", "default/twin", "two budgets", severity="warning")
    cluster.kubectl("delete", "pdb", "twin")

    (node,) = (each["metadata"]["name"] for each in cluster.nodes())
    evicted, held = (each["metadata"]["name"] for each in cluster.pods("app=web"))
    cluster.kubectl("cordon", node)
    cluster.kubectl("delete", "pod", evicted)
    first_cause(cluster, "drain-blocked", "budget default/web", held, "every node is cordoned")
    cluster.kubectl("uncordon", node)
    becomes_quiet(cluster)

    cluster.apply(budget("web", "web", maxUnavailable=0))
    first_cause(cluster, "drain-blocked", "never allows an eviction", severity="warning")
    cluster.kubectl("delete", "pdb,deployment", "web")


def test_a_bare_cluster_through_fargate_a_missing_cni_and_an_upgrade(cluster, tmp_path):
    bare = Driver.create(
        cluster.box, "bare", version="1.33", resourcesVpcConfig=clinic.PRIVATE, bootstrapSelfManagedAddons=False
    )
    oldest = bare.eks.describe_addon_versions(addonName="coredns")["addons"][0]["addonVersions"][-1]["addonVersion"]
    bare.add_addon("coredns", {"computeType": "Fargate"}, "DEGRADED", addonVersion=oldest)
    first_cause(bare, "no-compute")

    bare.add_profile("system", {"namespace": "kube-system", "labels": {"k8s-app": "kube-dns"}})
    first_cause(bare, "pods-need-restart", "before Fargate profile system")
    assert clinic.heal(bare, tmp_path).returncode == 0
    becomes_quiet(bare)

    bare.box.configure(join_deadline=600)
    bare.add_group("apps", wait_for=None)
    first_cause(bare, "nodes-not-ready", "CNI", "create the vpc-cni add-on", grace=1)
    bare.add_addon("vpc-cni")
    first_cause(bare, "networking-missing", "no kube-proxy", grace=1)
    bare.add_addon("kube-proxy")
    becomes_quiet(bare)

    bare.remove_groups()
    bare.eks.update_cluster_version(name=bare.name, version="1.34")
    report = first_cause(bare, "version-unsupported", "not offered for Kubernetes 1.34", severity="warning")
    assert oldest in json.dumps(report)
