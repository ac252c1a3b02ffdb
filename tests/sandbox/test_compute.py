"""Why nodes join or do not, and Fargate."""

import base64
import json

import pytest

from eksready_sandbox.controllers.user_data import parse
from tests.sandbox.driver import APPS_TAINT, SUBNETS, Driver, eventually, holds, make_node_role, refusal

NODE_CONFIG = """\
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster:
    name: shared
    apiServerEndpoint: https://127.0.0.1
    certificateAuthority: Y2E=
    cidr: 10.100.0.0/16
  kubelet:
    flags: ["--node-labels=pool=own", "--register-with-taints=own=yes:NoSchedule"]
"""
MIME = f"""\
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="B"

--B
Content-Type: application/node.eks.aws

{NODE_CONFIG}
--B--
"""
SCRIPT = """\
#!/bin/bash
/etc/eks/bootstrap.sh --use-max-pods false shared \\
  --kubelet-extra-args '--node-labels=pool=own --register-with-taints own=yes:NoSchedule'
"""


@pytest.fixture
def empty(cluster):
    yield cluster
    cluster.remove_addons()
    cluster.remove_groups()


@pytest.mark.parametrize("user_data", [NODE_CONFIG, MIME, SCRIPT], ids=["nodeadm", "mime", "bootstrap.sh"])
def test_user_data(user_data):
    found = parse(user_data)
    assert (found.cluster, found.labels) == ("shared", {"pool": "own"})
    assert found.taints == [{"key": "own", "value": "yes", "effect": "NoSchedule"}]


def test_a_managed_groups_nodes_through_updates(box, empty):
    empty.add_group("apps", 2, labels={"team": "a"}, taints=[APPS_TAINT], version="1.33")
    nodes = empty.nodes()
    reservations = box.client("ec2").describe_instances(
        Filters=[
            {"Name": "tag:eks:cluster-name", "Values": [empty.name]},
            {"Name": "tag:eks:nodegroup-name", "Values": ["apps"]},
        ]
    )
    instances = {instance["InstanceId"] for each in reservations["Reservations"] for instance in each["Instances"]}
    assert {node["spec"]["providerID"].rpartition("/")[2] for node in nodes} == instances
    assert len({node["metadata"]["labels"]["topology.kubernetes.io/zone"] for node in nodes}) == 2
    assert nodes[0]["spec"]["taints"] == [{"key": "dedicated", "value": "apps", "effect": "NoSchedule"}]
    assert (nodes[0]["status"]["allocatable"]["cpu"], nodes[0]["status"]["allocatable"]["pods"]) == ("1930m", "29")
    assert "nodegroups attached" in refusal(empty.eks.delete_cluster, name=empty.name)

    empty.kubectl("taint", "nodes", "--all", "mine=yes:NoSchedule")
    changes = {"taints": {"removeTaints": [APPS_TAINT]}, "labels": {"addOrUpdateLabels": {"team": "b"}}}
    empty.call("update_nodegroup_config", nodegroupName="apps", scalingConfig={"desiredSize": 1}, **changes)
    eventually(lambda: empty.group("apps")["status"] == "ACTIVE" and len(empty.nodes()) == 1)
    assert [taint["key"] for taint in empty.nodes("team=b")[0]["spec"]["taints"]] == ["mine"]

    empty.call("update_nodegroup_version", nodegroupName="apps")
    eventually(lambda: empty.group("apps")["status"] == "ACTIVE")
    assert [node["status"]["nodeInfo"]["kubeletVersion"][:5] for node in empty.nodes()] == ["v1.34"]


def test_a_kubelet_does_not_start_with_a_label_that_kubernetes_reserves(box, empty):
    empty.add_group("reserved", wait_for=None, labels={"node-role.kubernetes.io/worker": "true"})
    empty.add_group("open", labels={"node.kubernetes.io/role": "worker", "topology.kubernetes.io/region": "us-east-1"})
    box.configure(join_deadline=0.5)
    eventually(lambda: empty.group("reserved")["status"] == "CREATE_FAILED")
    assert "Instances failed to join" in empty.group("reserved")["health"]["issues"][0]["message"]
    assert len(empty.nodes()) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"instance_quota": 0}, "VcpuLimitExceeded"),
        ({"join_delay": 600}, "Instances failed to join"),
    ],
)
def test_a_managed_group_fails_from_its_cause(box, empty, settings, message):
    box.configure(**settings)
    empty.add_group("doomed", wait_for=None)
    assert holds(lambda: not empty.nodes(), 1)
    box.configure(join_deadline=1.5)
    eventually(lambda: empty.group("doomed")["status"] == "CREATE_FAILED")
    (issue,) = empty.group("doomed")["health"]["issues"]
    assert message in issue["message"]


def test_a_group_scales_from_zero_for_pods_that_fit_it(box, empty):
    empty.add_group("tainted", 0, taints=[APPS_TAINT])
    empty.add_group("open", 0)
    empty.add_addon("kube-state-metrics", wait_for="DEGRADED")
    box.configure(autoscaler=True)
    empty.await_addon("kube-state-metrics", "ACTIVE")
    assert [empty.group(name)["scalingConfig"]["desiredSize"] for name in ("tainted", "open")] == [0, 1]


def test_self_managed_nodes_need_quota_an_access_entry_and_a_way_in(box, empty):
    ec2, scaling, role = box.client("ec2"), box.client("autoscaling"), make_node_role(box, "own")
    vpc = empty.describe()["resourcesVpcConfig"]["vpcId"]
    parameter = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"
    group = ec2.create_security_group(GroupName="own", Description="own", VpcId=vpc)["GroupId"]
    data = {
        "ImageId": box.client("ssm").get_parameter(Name=parameter)["Parameter"]["Value"],
        "InstanceType": "m6g.large",
        "IamInstanceProfile": {"Name": "own"},
        "SecurityGroupIds": [group],
        "UserData": base64.b64encode(MIME.encode()).decode(),
    }
    ec2.create_launch_template(LaunchTemplateName="own", LaunchTemplateData=data)
    box.configure(instance_quota=1)
    scaling.create_auto_scaling_group(
        AutoScalingGroupName="own",
        LaunchTemplate={"LaunchTemplateName": "own"},
        MinSize=2,
        MaxSize=2,
        VPCZoneIdentifier=SUBNETS[0],
    )
    failed, launched = scaling.describe_scaling_activities(AutoScalingGroupName="own")["Activities"]
    assert (failed["StatusCode"], launched["StatusCode"]) == ("Failed", "Successful")
    assert "VcpuLimitExceeded" in failed["StatusMessage"]
    assert holds(lambda: not empty.nodes(), 1), "no access entry"

    private = {"endpointPublicAccess": False, "endpointPrivateAccess": True}
    empty.eks.update_cluster_config(name=empty.name, resourcesVpcConfig=private)
    empty.call("create_access_entry", principalArn=role, type="EC2_LINUX")
    assert holds(lambda: not empty.nodes(), 1), "the cluster's security group does not admit them"

    https = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "UserIdGroupPairs": [{"GroupId": group}]}
    cluster_group = empty.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    ec2.authorize_security_group_ingress(GroupId=cluster_group, IpPermissions=[https])
    eventually(lambda: len(empty.nodes("pool=own,kubernetes.io/arch=arm64")) == 1)
    box.configure(instance_quota=None)
    eventually(lambda: len(empty.nodes()) == 2)
    scaling.delete_auto_scaling_group(AutoScalingGroupName="own", ForceDelete=True)
    eventually(lambda: not empty.nodes())
    empty.eks.update_cluster_config(name=empty.name, resourcesVpcConfig={"endpointPublicAccess": True})


def test_fargate_takes_only_new_pods_that_it_supports(box):
    box.configure(coredns_prefers_ec2=True)
    cluster = Driver.create(box, "fargate", bootstrapSelfManagedAddons=False)
    cluster.add_addon("metrics-server", wait_for="DEGRADED")
    cluster.add_profile("system", {"namespace": "kube-sys?e*"})
    for name in ("coredns", "aws-efs-csi-driver"):
        cluster.call("create_addon", addonName=name)
    cluster.await_issue("coredns", "no nodes available")
    cluster.await_issue(
        "aws-efs-csi-driver", "Pod not supported on Fargate: invalid SecurityContext fields: Privileged"
    )
    assert cluster.addon("metrics-server")["status"] == "DEGRADED"

    cluster.kubectl("-n", "kube-system", "rollout", "restart", "deployment/metrics-server")
    cluster.call("update_addon", addonName="coredns", configurationValues=json.dumps({"computeType": "Fargate"}))
    cluster.await_addon("metrics-server", "ACTIVE")
    cluster.await_addon("coredns", "ACTIVE")
    assert len(cluster.nodes("eks.amazonaws.com/compute-type=fargate")) == 4

    box.configure(coredns_prefers_ec2=False)
    cluster.call("delete_addon", addonName="coredns")
    eventually(lambda: "coredns" not in cluster.call("list_addons")["addons"])
    cluster.add_addon("coredns", wait_for="ACTIVE")

    cluster.call("delete_fargate_profile", fargateProfileName="system")
    eventually(lambda: not cluster.nodes())
