"""Ordinary changes to a running stack, and changes that would lose it. The tests share it, and run in order."""

import json

import pytest

from tests.sandbox.driver import Driver, eventually
from tests.support.app import CORE, App
from tests.upgrade.sampling import sampling

ADMIN_POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
VIEWERS = "arn:aws:iam::123456789012:role/viewers"


class Stack:
    """The code of one cluster, changed a few arguments at a time."""

    def __init__(self, app):
        self.app, self.cluster = app, Driver(app.box, "main")
        self.parts = {
            "id": "eks",
            "name": "main",
            "vpc": "",
            "key": "True",
            "options": "prefix_delegation=True",
            "apps": "instance_types=['m6i.large']",
            "coredns": "configuration={'replicaCount': 4}",
            "viewers": "groups=['viewers']",
        }

    def synth(self, **changes):
        self.app.write(
            """
from cdktf_cdktf_provider_aws.kms_key import KmsKey

vpc = Vpc(stack, "vpc", {vpc})
cluster = Cluster(stack, "{id}", name="{name}", version="1.34", vpc=vpc, secrets_key={key}, {options})
cluster.add_node_group("gpu", min_size=1, taints=[Taint("dedicated", "gpu", "NoSchedule")])
cluster.add_node_group("apps", min_size=1, max_size=3, spot=True, {apps})
cluster.add_addon("coredns", {coredns})
cluster.add_access_entry("viewers", principal="{principal}", policies=["AmazonEKSViewPolicy"], {viewers})
""".format(principal=VIEWERS, **self.parts | changes)
        )
        return self.app.synth()

    def change(self, **changes):
        self.parts |= changes
        return self.synth()


@pytest.fixture(scope="module")
def stack(module_sandbox, tmp_path_factory):
    stack = Stack(App(module_sandbox(drain_limit=60), tmp_path_factory.mktemp("second-day"), ""))
    stack.synth().apply()
    return stack


def ready_nodes(cluster, selector):
    nodes = (each for each in cluster.nodes(selector) if not each["spec"].get("unschedulable"))
    return [x for x in nodes if any((c["type"], c["status"]) == ("Ready", "True") for c in x["status"]["conditions"])]


def test_a_group_is_replaced_new_nodes_first(stack):
    app, cluster, apps = stack.app, stack.cluster, "eksready/node-group=apps"
    cluster.call("update_nodegroup_config", nodegroupName="apps", scalingConfig={"desiredSize": 2})
    cluster.deploy("tied", nodeSelector={"eks.amazonaws.com/nodegroup": "apps"})
    eventually(lambda: len(ready_nodes(cluster, apps)) == 2 and cluster.ready_pods("app=tied"))

    terraform = stack.change(apps="instance_types=['m6i.large', 'm5.large']")
    stopped = terraform.apply(check=False)
    assert "these pods select eks.amazonaws.com/nodegroup=apps: default/tied-" in stopped.text
    assert app.calls("DeleteNodegroup") == []

    cluster.kubectl("delete", "deployment", "tied", "--cascade=foreground")
    with sampling(lambda: (len(cluster.ready_pods("k8s-app=kube-dns")), len(ready_nodes(cluster, apps)))) as seen:
        terraform.apply()
    assert len(seen) > 10 and min(pods for pods, _ in seen) >= 1 and min(nodes for _, nodes in seen) >= 2
    assert cluster.call("list_nodegroups")["nodegroups"] == ["apps-2", "gpu"]
    assert cluster.group("apps-2")["instanceTypes"] == ["m6i.large", "m5.large"]
    app.assert_settled("main", CORE)


def test_an_addon_that_nodes_need_can_still_be_replaced(stack):
    terraform = stack.app.terraform()
    (address,) = (each for each in terraform.addresses() if each.startswith("aws_eks_addon.eks_addon-kube-proxy"))
    old = stack.cluster.addon("kube-proxy")["addonArn"]
    terraform.apply(f"-replace={address}")
    assert stack.cluster.addon("kube-proxy")["addonArn"] != old


def test_what_leaves_the_code_leaves_the_cluster_and_the_creator_can_become_an_admin(stack):
    app, cluster = stack.app, stack.cluster
    (creator,) = cluster.call("list_access_entries", associatedPolicyArn=ADMIN_POLICY)["accessEntries"]
    logs, group = app.box.client("logs"), {"logGroupName": "/aws/eks/main/cluster"}
    logs.create_log_stream(**group, logStreamName="audit")

    stack.change(options=f"logs=[], admins=['{creator}'], deletion_protection=True", coredns="", viewers="").apply()

    assert [cluster.addon(name)["configurationValues"] for name in ("coredns", "vpc-cni")] == ["{}", "{}"]
    assert cluster.get("/apis/apps/v1/namespaces/kube-system/deployments/coredns")["spec"]["replicas"] == 2
    assert cluster.call("describe_access_entry", principalArn=VIEWERS)["accessEntry"]["kubernetesGroups"] == []
    assert cluster.call("list_access_entries", associatedPolicyArn=ADMIN_POLICY)["accessEntries"] == [creator]
    assert [each["logStreamName"] for each in logs.describe_log_streams(**group)["logStreams"]] == ["audit"]
    app.assert_settled("main", CORE)
    assert "prevent_destroy" in app.terraform().run("plan", "-destroy", check=False).text


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"id": "prod"}, "moved_from='the old ID'"),
        ({"name": "other", "options": ""}, "The cluster is named main"),
        ({"key": "KmsKey(stack, 'mine')"}, "Put secrets_key back"),
        ({"options": "service_cidr='172.20.0.0/16'"}, "undo that"),
        ({"vpc": "zones=4"}, "give the Vpc control_plane_zones=3"),
        ({"vpc": "cidr='10.1.0.0/16'"}, "a cluster cannot move to another"),
    ],
    ids=["ID", "name", "new key", "service range", "zones", "VPC range"],
)
def test_a_change_that_would_lose_the_cluster_fails_its_plan(stack, changes, words):
    result = stack.synth(**changes).run("plan", check=False)
    assert (result.returncode, words in result.text) == (1, True)


@pytest.mark.parametrize("what", ["key", "role"])
def test_what_the_construct_made_cannot_be_given_back_by_its_arn(stack, what):
    described = stack.cluster.describe()
    key, role = described["encryptionConfig"][0]["provider"]["keyArn"], described["roleArn"]
    changes, words = {
        "key": ({"key": repr(key)}, "Put secrets_key back"),
        "role": ({"options": f"role='{role}'"}, "Terraform would delete it"),
    }[what]
    result = stack.synth(**changes).run("plan", check=False)
    assert (result.returncode, words in result.text) == (1, True)


def test_the_ways_out_that_those_errors_name_destroy_no_cluster(stack):
    options = f"{stack.parts['options']}, moved_from='eks'"
    terraform = stack.synth(id="prod", options=options, vpc="zones=4, control_plane_zones=3")
    terraform.run("plan", "-out=plan")
    changes = json.loads(terraform.run("show", "-json", "plan").stdout)["resource_changes"]
    deleting = {(x["type"], *x["change"]["actions"]) for x in changes if "delete" in x["change"]["actions"]}
    assert {each for each in deleting if each[0] != "terraform_data"} == {("aws_eks_node_group", "create", "delete")}


def test_protection_that_the_code_has_dropped_but_not_deployed_still_keeps_the_nodes(stack):
    deleted = len(stack.app.calls("DeleteNodegroup", "DeleteAddon"))
    result = stack.synth(options="").destroy(check=False)
    assert (result.returncode, "deletion protection" in result.text) == (1, True)
    assert len(stack.app.calls("DeleteNodegroup", "DeleteAddon")) == deleted
