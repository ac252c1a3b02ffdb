"""Causes of stuck nodes and unhealthy add-ons, and faults in AWS calls."""

import json
import time

import pytest

from eksready_sandbox import SCENARIOS
from tests.sandbox.callers import client_for, status, token
from tests.sandbox.driver import Driver, eventually, holds, make_role, make_subnet, refusal

UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
ZONES = "ec2:DescribeAvailabilityZones"


@pytest.fixture(scope="module")
def shared_cluster(shared_box):
    role = make_role(shared_box, "control", "eks.amazonaws.com", "AmazonEKSClusterPolicy")
    cluster = Driver.create(shared_box, "shared", roleArn=role)
    cluster.add_group("system")
    return cluster


def tainted(cluster, key):
    return [node for node in cluster.nodes() if any(t["key"] == key for t in node["spec"].get("taints", []))]


def reasons(cluster):
    """The reason of each NodeClaim's Initialized condition."""
    return {
        claim["metadata"]["name"]: each["reason"]
        for claim in cluster.node_claims()
        for each in claim.get("status", {}).get("conditions", [])
        if each["type"] == "Initialized"
    }


def first_issue(cluster, name):
    issue = cluster.add_addon(name, wait_for="CREATE_FAILED")["health"]["issues"][0]
    cluster.remove_addons()
    return "{code}: {message}".format(**issue)


def test_a_node_waits_for_the_cluster_role_and_the_organization(box, cluster):
    iam, role = box.client("iam"), cluster.describe()["roleArn"]
    denial = {"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": ZONES, "Resource": "*"}]}
    iam.put_role_policy(RoleName="control", PolicyName="deny", PolicyDocument=json.dumps(denial))
    (old,) = cluster.nodes()
    instance = old["spec"]["providerID"].rpartition("/")[2]
    box.client("autoscaling").terminate_instance_in_auto_scaling_group(
        InstanceId=instance, ShouldDecrementDesiredCapacity=False
    )
    eventually(lambda: tainted(cluster, UNINITIALIZED) and len(cluster.nodes()) == 1)

    box.configure(**SCENARIOS["uninitialized-nodes"])
    iam.delete_role_policy(RoleName="control", PolicyName="deny")
    simulated = iam.simulate_principal_policy(PolicySourceArn=role, ActionNames=[ZONES, "ec2:DescribeInstances"])
    assert [
        (each["EvalDecision"], each["OrganizationsDecisionDetail"]["AllowedByOrganizations"])
        for each in simulated["EvaluationResults"]
    ] == [("explicitDeny", False), ("allowed", True)]
    assert holds(lambda: tainted(cluster, UNINITIALIZED), 1)
    box.configure(organization_denies=())
    eventually(lambda: cluster.nodes("topology.k8s.aws/zone-id"))


def test_karpenter_replaces_a_lost_node_only_when_its_claim_is_deleted(box, cluster):
    box.configure(karpenter=True, cloud_controller_misses=1)
    cluster.add_pool("big")
    container = {"name": "main", "image": "registry.invalid/main", "resources": {"requests": {"cpu": "1"}}}
    cluster.deploy("big", 2, containers=[container], nodeSelector={"pool": "big"})
    assert holds(lambda: not cluster.node_claims()), "no controller runs"

    def edit(kind, name, patch, *options):
        cluster.kubectl("patch", kind, name, "--type=merge", "-p", json.dumps(patch), *options)

    def class_is_ready(status):
        conditions = [{"type": "Ready", "status": status}]
        edit("ec2nodeclass", "default", {"status": {"conditions": conditions}}, "--subresource=status")

    cluster.apply({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}})
    class_is_ready("False")
    cluster.deploy("karpenter")
    eventually(lambda: "NodeClassReady=False" in cluster.kubectl("get", "nodepool", "big", "-o", "json"))
    assert holds(lambda: not cluster.node_claims(), 1.5), "the pool is not Ready"
    edit("nodepool", "big", {"spec": {"replicas": 0}})
    class_is_ready("True")
    assert holds(lambda: not cluster.node_claims(), 2.5), "the pool is static"
    edit("nodepool", "big", {"spec": {"replicas": None}})
    eventually(lambda: sorted(reasons(cluster).values()) == ["Initialized", "KnownEphemeralTaintsExist"])
    assert holds(lambda: len(cluster.node_claims()) == 2)
    cluster.kubectl("delete", "nodeclaim", *(name for name, why in reasons(cluster).items() if why != "Initialized"))
    eventually(lambda: len(cluster.ready_pods("app=big")) == 2)
    assert len(cluster.node_claims()) == 2

    cluster.kubectl("delete", "nodepool", "big")
    eventually(lambda: not cluster.node_claims())
    launched = box.client("ec2").describe_instances(Filters=[{"Name": "tag:karpenter.sh/nodepool", "Values": ["big"]}])
    assert [each["Instances"][0]["State"]["Name"] for each in launched["Reservations"]] == ["terminated"] * 3
    cluster.kubectl("delete", "deployment", "big", "karpenter")


def test_health_codes(box, cluster):
    assert first_issue(cluster, "kubecost_kubecost").startswith("AddonSubscriptionNeeded")

    cluster.add_dead_webhook("deployments")
    denied = first_issue(cluster, "metrics-server")
    assert denied.startswith("AdmissionRequestDenied")
    assert "no endpoints available" in denied
    cluster.remove_dead_webhook("deployments")

    cluster.bind_addon_manager(False)
    assert first_issue(cluster, "metrics-server").startswith("AccessDenied")
    cluster.bind_addon_manager(True)

    box.configure(addon_fault="metrics-server:InternalFailure")
    assert first_issue(cluster, "metrics-server").startswith("InternalFailure")


def test_a_csi_driver_tries_to_remove_its_taint_until_one_try_succeeds(cluster):
    key = "efs.csi.aws.com/agent-not-ready"
    cluster.add_addon("aws-efs-csi-driver")
    cluster.kubectl("taint", "nodes", "--all", f"{key}:NoSchedule")
    assert holds(lambda: tainted(cluster, key), 1)

    named = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "taints"}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["nodes"]}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "has(object.spec.taints)"}]}
    binding = {"policyName": "taints", "validationActions": ["Deny"]}
    cluster.apply(
        named | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        named | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    )
    eventually(lambda: cluster.try_kubectl("taint", "nodes", "--all", f"{key}-", "--dry-run=server").returncode)
    cluster.kubectl("-n", "kube-system", "delete", "pod", "-l", "app=efs-csi-node")
    eventually(lambda: cluster.ready_pods("app=efs-csi-node"))
    assert tainted(cluster, key)
    cluster.kubectl("delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", "taints")
    eventually(lambda: not tainted(cluster, key))
    cluster.remove_addons()


def test_the_simulator_misjudges_a_condition_whose_key_it_is_not_given(box):
    iam = box.client("iam")
    elsewhere = {"StringNotEquals": {"aws:SourceVpc": "vpc-1"}}
    statements = [{"Effect": "Allow"}, {"Effect": "Deny", "Condition": elsewhere}]
    document = {"Version": "2012-10-17", "Statement": [x | {"Action": "*", "Resource": "*"} for x in statements]}
    boundary = iam.create_policy(PolicyName="perimeter", PolicyDocument=json.dumps(document))["Policy"]["Arn"]
    role = make_role(box, "bounded", "eks.amazonaws.com", "AmazonEKSClusterPolicy")
    iam.put_role_permissions_boundary(RoleName="bounded", PermissionsBoundary=boundary)

    def decision(key):
        entry = {"ContextKeyName": key, "ContextKeyValues": ["vpc-1"], "ContextKeyType": "string"}
        reply = iam.simulate_principal_policy(PolicySourceArn=role, ActionNames=[ZONES], ContextEntries=[entry])
        return reply["EvaluationResults"][0]["EvalDecision"]

    assert (decision("aws:RequestedRegion"), decision("aws:SourceVpc")) == ("explicitDeny", "allowed")


def test_coredns_needs_the_ready_plugin(cluster):
    values = {"corefile": ".:53 {\n  health\n}\n", "replicaCount": 3}
    cluster.add_addon("coredns", values, "DEGRADED", resolveConflicts="OVERWRITE")
    assert not cluster.ready_pods("k8s-app=kube-dns")
    cluster.update_addon("coredns", {})
    cluster.await_addon("coredns", "ACTIVE")
    cluster.remove_addons()


def test_pods_use_up_a_subnet(box, cluster):
    ec2 = box.client("ec2")
    subnet = make_subnet(cluster.box, cluster.describe()["resourcesVpcConfig"]["vpcId"], "192.168.255.0/28")
    cluster.add_group("small", subnets=[subnet])
    cluster.deploy("many", 11, nodeSelector={"eks.amazonaws.com/nodegroup": "small"})
    (event,) = eventually(lambda: cluster.get("/api/v1/events?fieldSelector=reason=FailedCreatePodSandBox")["items"])
    assert "failed to assign an IP address" in event["message"]
    assert ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["AvailableIpAddressCount"] == 0
    cluster.kubectl("delete", "pod", cluster.ready_pods("app=many")[0]["metadata"]["name"])
    eventually(lambda: len(cluster.ready_pods("app=many")) == 10)
    cluster.kubectl("delete", "deployment", "many")


@pytest.mark.parametrize(
    ("service", "method", "codes"),
    [
        ("eks", "list_clusters", ["ThrottlingException", "ServerException", "AccessDeniedException"]),
        ("ec2", "describe_vpcs", ["RequestLimitExceeded", "InternalError", "UnauthorizedOperation"]),
        ("iam", "list_roles", ["Throttling", "InternalFailure", "AccessDenied"]),
        ("logs", "describe_log_groups", ["ThrottlingException", "InternalFailure", "AccessDeniedException"]),
    ],
)
def test_refusals_in_each_protocol(box, service, method, codes):
    call = getattr(client_for(box, service, make_role(box, service, "ec2.amazonaws.com")), method)
    for name, code in zip(("throttle_rate", "failure_rate", "enforce_iam"), codes, strict=True):
        box.configure(**{name: 1})
        assert refusal(call).startswith(f"{code}:")
        box.configure(**{name: 0})
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": f"{service}:*", "Resource": "*"}]}
    box.client("iam").put_role_policy(RoleName=service, PolicyName="own", PolicyDocument=json.dumps(policy))
    box.configure(enforce_iam=True, failure_rate=1, fault_user_agent="someone-else")
    assert call()["ResponseMetadata"]["HTTPStatusCode"] == 200


def test_slow_short_and_empty_pages(box):
    box.configure(page_size=3, empty_pages=True, call_latency=0.1)
    started = time.monotonic()
    pages = box.client("eks").get_paginator("list_access_policies").paginate()
    assert [len(page["accessPolicies"]) for page in pages] == [0, 3, 0, 2]
    assert time.monotonic() - started >= 0.4


def test_groups_reach_rbac_and_the_cluster_outlives_its_api_server(box, cluster):
    role = make_role(box, "reader", "ec2.amazonaws.com")
    cluster.call("create_access_entry", principalArn=role, kubernetesGroups=["readers"])
    bearer = token(client_for(box, "sts", role), cluster.name)
    assert status(cluster, bearer) == 403
    cluster.kubectl("create", "clusterrolebinding", "readers", "--clusterrole=eks:admin-view", "--group=readers")
    box.restart_api_server(cluster.name)
    assert status(cluster, bearer) == 200
    cluster.add_addon("metrics-server")
