"""The add-on manager and its switches, on a cluster whose one node is tainted."""

import json
import time

import pytest

from tests.sandbox.driver import APPS_TAINT, eventually, holds, make_role, refusal

TOLERATED = {"tolerations": [{"key": "dedicated", "operator": "Equal", "value": "apps", "effect": "NoSchedule"}]}
SERVER = "metrics-server"


@pytest.fixture(scope="module", autouse=True)
def tainted_node(shared_cluster):
    shared_cluster.add_group("apps", taints=[APPS_TAINT], instanceTypes=["m6i.2xlarge"])


@pytest.fixture(autouse=True)
def no_addons_afterwards(cluster):
    yield
    cluster.remove_addons()


def patch_tolerations(cluster):
    patch = json.dumps({"spec": {"template": {"spec": TOLERATED}}})
    cluster.kubectl("-n", "kube-system", "patch", "deployment", SERVER, "-p", patch)


def deployment(cluster, name=SERVER):
    return cluster.get(f"/apis/apps/v1/namespaces/kube-system/deployments/{name}")


def is_patched(cluster):
    return deployment(cluster)["spec"]["template"]["spec"]["tolerations"] == TOLERATED["tolerations"]


def outcome(update):
    return eventually(lambda: (status := update()["status"]) != "InProgress" and status)


def test_preinstalled_workloads_conflict_until_overwritten(cluster):
    failed = cluster.add_addon("coredns", TOLERATED, "CREATE_FAILED")
    (issue,) = failed["health"]["issues"]
    assert issue["code"] == "ConfigurationConflict"
    assert "Deployment.apps coredns - .spec.template.spec.tolerations" in issue["message"]
    assert outcome(cluster.update_addon("coredns", resolveConflicts="OVERWRITE")) == "Successful"

    cluster.kubectl("-n", "kube-system", "set", "image", "deployment/coredns", "coredns=mine")
    assert outcome(cluster.update_addon("coredns")) == "Failed"
    assert cluster.addon("coredns")["status"] == "UPDATE_FAILED"
    for mode, keeps_image in (("PRESERVE", True), ("OVERWRITE", False)):
        assert outcome(cluster.update_addon("coredns", resolveConflicts=mode)) == "Successful"
        image = deployment(cluster, "coredns")["spec"]["template"]["spec"]["containers"][0]["image"]
        assert (image == "mine") == keeps_image


def test_degraded_with_the_schedulers_reason_until_an_update_cures_it(box, cluster):
    cluster.add_addon(SERVER, wait_for=None)
    message = cluster.await_issue(SERVER, "all deployments have all pods unscheduled 0/1 nodes are available")
    assert "untolerated taint" in message
    assert refusal(cluster.call, operation="create_addon", addonName=SERVER).endswith("Addon already exists.")

    box.configure(update_refused_in=["DEGRADED"])
    assert "currently in DEGRADED state" in refusal(cluster.update_addon, name=SERVER)
    box.configure(update_refused_in=[], concurrent_update_limit=0)
    assert "updates in progress" in refusal(cluster.update_addon, name=SERVER)

    box.configure(concurrent_update_limit=None)
    hopeless = cluster.update_addon(SERVER)
    assert "currently in UPDATING state" in refusal(cluster.update_addon, name=SERVER)
    box.configure(update_limit=1)
    assert (outcome(hopeless), cluster.addon(SERVER)["status"]) == ("Failed", "DEGRADED")

    box.configure(update_limit=None)
    assert outcome(cluster.update_addon(SERVER, TOLERATED)) == "Successful"
    assert cluster.addon(SERVER)["health"]["issues"] == []
    assert is_patched(cluster), "a list of tolerations replaces the defaults"
    assert len(cluster.eks.list_updates(name=cluster.name, addonName=SERVER)["updateIds"]) == 2


def test_stays_creating_until_the_create_limit(box, cluster):
    box.configure(stays_creating=True)
    cluster.add_addon(SERVER, wait_for="CREATING")
    assert holds(lambda: cluster.addon(SERVER)["status"] == "CREATING", 2.5)
    box.configure(create_limit=1)
    assert cluster.await_addon(SERVER, "CREATE_FAILED")["health"]["issues"][0]["code"] == "InsufficientNumberOfReplicas"


def test_health_lag_which_an_empty_update_may_shorten(box, cluster):
    cluster.add_addon(SERVER, wait_for="DEGRADED")
    box.configure(health_lag=600)
    patch_tolerations(cluster)
    cluster.kubectl("-n", "kube-system", "rollout", "status", f"deployment/{SERVER}")
    update = cluster.update_addon(SERVER, resolveConflicts="PRESERVE")
    assert holds(lambda: update()["status"] == "InProgress", 1)
    box.configure(empty_update_shortens_lag=True)
    assert outcome(update) == "Successful"


def test_a_patch_can_be_ignored_conflict_and_be_reverted(box, cluster):
    box.configure(ignores_patched_health=True, patch_conflicts=True)
    cluster.add_addon(SERVER, wait_for="DEGRADED")
    patch_tolerations(cluster)
    cluster.kubectl("-n", "kube-system", "rollout", "status", f"deployment/{SERVER}")
    assert holds(lambda: cluster.addon(SERVER)["status"] == "DEGRADED", 1)
    box.configure(ignores_patched_health=False)
    cluster.await_addon(SERVER, "ACTIVE")

    box.configure(reverts_edits_after=0.2)
    eventually(lambda: not is_patched(cluster))
    box.configure(reverts_edits_after=None)
    patch_tolerations(cluster)
    wider = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
    conflicting = cluster.update_addon(SERVER, wider)
    assert (outcome(conflicting), conflicting()["errors"][0]["errorCode"]) == ("Failed", "ConfigurationConflict")
    box.configure(patch_conflicts=False)
    assert outcome(cluster.update_addon(SERVER, wider)) == "Successful"


def test_tolerations_that_eks_does_not_own_survive(box, cluster):
    box.configure(owns_tolerations=False, reverts_edits_after=0, patch_conflicts=True)
    cluster.add_addon(SERVER, wait_for="DEGRADED")
    assert deployment(cluster)["spec"]["template"]["spec"]["tolerations"][0]["key"] == "CriticalAddonsOnly"
    patch_tolerations(cluster)
    cluster.await_addon(SERVER, "ACTIVE")
    assert outcome(cluster.update_addon(SERVER, resolveConflicts="OVERWRITE")) == "Successful"
    assert is_patched(cluster)
    assert deployment(cluster)["spec"]["replicas"] == 2


def test_ebs_controller_needs_an_identity_from_before_its_pods(box, cluster):
    name = "aws-ebs-csi-driver"
    cluster.add_addon("eks-pod-identity-agent")
    cluster.add_addon(name, {"controller": TOLERATED}, wait_for=None)
    cluster.await_issue(name, "CrashLoopBackOff")

    role = make_role(box, "ebs", "pods.eks.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy")
    identity = {"namespace": "kube-system", "serviceAccount": "ebs-csi-controller-sa", "roleArn": role}
    association = cluster.call("create_pod_identity_association", **identity)["association"]
    assert holds(lambda: cluster.addon(name)["status"] == "DEGRADED", 1)
    cluster.kubectl("-n", "kube-system", "delete", "pods", "-l", "app=ebs-csi-controller")
    cluster.await_addon(name, "ACTIVE")
    cluster.call("delete_pod_identity_association", associationId=association["associationId"])


def test_ebs_controller_with_irsa(box, cluster):
    iam, issuer = box.client("iam"), cluster.describe()["identity"]["oidc"]["issuer"]
    provider = iam.create_open_id_connect_provider(Url=issuer, ClientIDList=["sts.amazonaws.com"], ThumbprintList=[])
    trust = {
        "Effect": "Allow",
        "Principal": {"Federated": provider["OpenIDConnectProviderArn"]},
        "Action": "sts:AssumeRoleWithWebIdentity",
    }
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    role = iam.create_role(RoleName="irsa", AssumeRolePolicyDocument=document)["Role"]["Arn"]
    iam.attach_role_policy(RoleName="irsa", PolicyArn="arn:aws:iam::aws:policy/AmazonEBSCSIDriverPolicyV2")
    active = cluster.add_addon("aws-ebs-csi-driver", {"controller": TOLERATED}, serviceAccountRoleArn=role)
    assert active["serviceAccountRoleArn"] == role

    def empty_the_role(params, **_):
        """boto3 refuses to send what the AWS provider does."""
        params["body"] = params["body"].replace(role.encode(), b"")

    cluster.eks.meta.events.register("before-call.eks.UpdateAddon", empty_the_role)
    try:
        refused = refusal(cluster.update_addon, name="aws-ebs-csi-driver", serviceAccountRoleArn=role)
    finally:
        cluster.eks.meta.events.unregister("before-call.eks.UpdateAddon", empty_the_role)
    assert refused == "AccessDeniedException: Cross-account pass role is not allowed."
    assert cluster.addon("aws-ebs-csi-driver")["serviceAccountRoleArn"] == role


def test_every_addon_runs_once_it_tolerates_the_node(box, cluster):
    box.configure(subscriptions="kubecost_kubecost")
    assert cluster.add_addon("adot", TOLERATED, "CREATE_FAILED")["health"]["issues"][0]["code"] == "K8sResourceNotFound"
    role = make_role(box, "storage", "pods.eks.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy")
    sections = ("controller", "manager", "webhook", "cainjector")
    spaces = {"jupyter-k8s": {"controllerManager": TOLERATED}}
    values = json.dumps(TOLERATED | dict.fromkeys(sections, TOLERATED) | spaces)
    pages = cluster.eks.get_paginator("describe_addon_versions").paginate(kubernetesVersion="1.34", maxResults=5)
    names = [addon["addonName"] for page in pages for addon in page["addons"] if addon["addonName"] != "adot"]
    assert len(names) == 29
    # These need cert-manager, and no key gives the HyperPod operators tolerations.
    later = [name for name in names if "sagemaker" in name or "privateca" in name]
    names = [name for name in names if name not in later]
    for name in names:
        identities = [{"serviceAccount": "ebs-csi-controller-sa", "roleArn": role}] if "ebs" in name else []
        cluster.call(
            "create_addon",
            addonName=name,
            configurationValues=values,
            resolveConflicts="OVERWRITE",
            podIdentityAssociations=identities,
        )
    for name in names:
        cluster.await_addon(name, "ACTIVE")
    assert outcome(cluster.update_addon("adot")) == "Successful"
    for name in later:
        cluster.call("create_addon", addonName=name, configurationValues=values)
    for name in later:
        cluster.await_addon(name, "DEGRADED" if "hyperpod" in name else "ACTIVE")


def test_preserve_keeps_the_workload(cluster):
    selector = "/apis/apps/v1/deployments?labelSelector=app.kubernetes.io/name=external-dns"
    for preserve in (True, False):
        cluster.add_addon("external-dns", TOLERATED)
        cluster.call("delete_addon", addonName="external-dns", preserve=preserve)
        eventually(lambda: not cluster.call("list_addons")["addons"])
        assert bool(cluster.get(selector)["items"]) == preserve


def test_a_taint_that_arrives_between_create_addon_and_its_pods(box, cluster):
    box.configure(taint_on_addon_create="kube-state-metrics:late=yes:NoSchedule", create_delay=1)
    started = time.monotonic()
    cluster.add_addon("kube-state-metrics", TOLERATED, "DEGRADED")
    assert time.monotonic() - started > 1
    cluster.kubectl("taint", "nodes", "--all", "late-")
    cluster.await_addon("kube-state-metrics", "ACTIVE")


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"addonName": "nonesuch"}, "not supported in 1.34"),
        ({"addonVersion": "v0.0.1-eksbuild.1"}, "Addon version specified is not supported"),
        ({"configurationValues": "{"}, "not in valid YAML or JSON format"),
        ({"configurationValues": "replicas: many"}, "Json schema validation failed"),
    ],
)
def test_bad_requests_create_nothing(cluster, parameters, expected):
    message = refusal(cluster.call, operation="create_addon", **({"addonName": SERVER} | parameters))
    assert message.startswith("InvalidParameterException")
    assert expected in message
    assert refusal(cluster.addon, name=SERVER).startswith("ResourceNotFoundException")


def test_recorded_versions_and_schemas_are_enforced(box, cluster, recorded_data):
    box.configure(addon_data=recorded_data / "addons")
    recorded = json.loads((recorded_data / "addons" / SERVER / "addon.json").read_text())
    assert cluster.eks.describe_addon_versions(addonName=SERVER)["addons"] == [recorded]
    assert "replicaCount" in refusal(cluster.add_addon, name=SERVER, values={"replicaCount": 1})
    version = cluster.add_addon(SERVER, TOLERATED)["addonVersion"]
    assert version in [entry["addonVersion"] for entry in recorded["addonVersions"]]
