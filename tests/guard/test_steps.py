"""Single guard steps against clusters made with boto3."""

import base64
import json
import os
import re
import time
from functools import partial

from tests.sandbox.driver import APPS_TAINT, SUBNETS, eventually, make_node_role, make_role, refusal
from tests.support.app import read_audit
from tests.support.guard import finished, guard_process, run_guard
from tests.support.hcl import read_until

SHORT = {"create": 200, "update": 200, "repair": 120, "health_lag": 60}


def test_wrong_account_modes_and_roles(new_cluster, tmp_path):
    cluster = new_cluster()
    elsewhere = {"name": cluster.name, "arn": cluster.describe()["arn"].replace("123456789012", "999999999999")}

    wrong = run_guard(cluster, tmp_path, "post", "coredns", cluster=elsewhere)
    assert wrong.returncode == 2
    assert "999999999999" in wrong.stderr
    assert not [each for each in cluster.box.requests() if each.operation == "DescribeAddon"]

    warned = run_guard(cluster, tmp_path, "pre", "coredns", env={"EKSREADY_GUARD": "warn"})
    assert (warned.returncode, "no-compute" in warned.stdout) == (0, True)
    assert run_guard(cluster, tmp_path, "pre", "coredns", env={"EKSREADY_GUARD": "off"}).output == ""
    assert run_guard(cluster, tmp_path, "pre", "coredns", env={"EKSREADY_GUARD": "of"}).returncode == 2

    began, role = time.time(), make_role(cluster.box, "deployer", "ec2.amazonaws.com")
    assumed = run_guard(cluster, tmp_path, "pre", "kube-proxy", aws={"assume_role": [{"arn": role}]})
    calls = [x for x in cluster.box.requests() if x.time > began and x.service == "eks" and "eksready" in x.user_agent]
    assert {each.caller.split("/")[1] for each in calls} == {"deployer"}
    assert (assumed.returncode, "does this IAM principal have an access entry?" in assumed.stdout) == (0, True)


def test_a_wait_outlasts_its_token(new_cluster, tmp_path):
    cluster = new_cluster(resourcesVpcConfig={"subnetIds": SUBNETS, "endpointPrivateAccess": True})
    cluster.box.configure(token_lifetime=3, join_delay=600, join_deadline=600)
    cluster.add_group("slow", wait_for=None)

    pre = guard_process(cluster, tmp_path, "pre", "coredns")
    said = ""
    while "waiting for a node" not in said and pre.poll() is None:
        said += os.read(pre.stdout.fileno(), 65536).decode()
    time.sleep(14)  # The token's life, and the ten seconds for which the API server remembers it.
    assert pre.poll() is None
    cluster.box.configure(join_delay=0)
    result = finished(pre)

    assert result.returncode == 0
    assert "going by what AWS shows" not in said + result.stdout
    assert cluster.nodes()


def add_self_managed_instances(cluster, security_group):
    box, name = cluster.box, cluster.name
    role = make_node_role(box, name)
    data = {
        "ImageId": box.client("ec2").describe_images()["Images"][0]["ImageId"],
        "InstanceType": "m6i.large",
        "IamInstanceProfile": {"Name": name},
        "SecurityGroupIds": [security_group],
        "UserData": base64.b64encode(cluster.node_config().encode()).decode(),
    }
    box.client("ec2").create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
    box.client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateName": name, "Version": "1"},
        MinSize=1,
        MaxSize=1,
        VPCZoneIdentifier=",".join(cluster.describe()["resourcesVpcConfig"]["subnetIds"]),
        Tags=[{"Key": f"kubernetes.io/cluster/{name}", "Value": "owned", "PropagateAtLaunch": True}],
    )
    return role


def test_out_of_reach_it_blocks_on_proof_from_aws_and_on_nothing_else(shared_box, new_cluster, tmp_path):
    ec2 = shared_box.client("ec2")
    subnets = ec2.describe_subnets(SubnetIds=SUBNETS)["Subnets"]
    network = {"subnetIds": [each["SubnetId"] for each in subnets], "endpointPrivateAccess": True}
    cluster = new_cluster(resourcesVpcConfig=network | {"endpointPublicAccess": False})
    shared_box.configure(kubernetes_reachable=False, instance_quota=0)
    group = ec2.create_security_group(GroupName=cluster.name, Description="nodes", VpcId=subnets[0]["VpcId"])["GroupId"]
    role = add_self_managed_instances(cluster, group)

    began, unlaunched = time.time(), run_guard(cluster, tmp_path, "pre", "coredns")

    assert (unlaunched.returncode, time.time() - began < 30) == (1, True)
    assert [
        x for x in ("nodes-cannot-join", "VcpuLimitExceeded", "cannot be reached") if x not in unlaunched.text
    ] == []

    shared_box.configure(instance_quota=None)
    groups = partial(
        shared_box.client("autoscaling").describe_auto_scaling_groups, AutoScalingGroupNames=[cluster.name]
    )
    eventually(lambda: groups()["AutoScalingGroups"][0]["Instances"])
    blocked = run_guard(cluster, tmp_path, "pre", "coredns")

    assert blocked.returncode == 1
    assert f"role {role} has no access entry" in blocked.stdout
    assert "port 443" in blocked.stdout
    assert cluster.nodes() == []

    cluster.call("create_access_entry", principalArn=role, type="EC2_LINUX")
    rule = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "UserIdGroupPairs": [{"GroupId": group}]}
    own_group = cluster.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    ec2.authorize_security_group_ingress(GroupId=own_group, IpPermissions=[rule])
    passed = run_guard(cluster, tmp_path, "pre", "coredns")

    assert (passed.returncode, "not checked" in passed.stdout) == (0, True)
    assert eventually(cluster.nodes)


def test_pods_older_than_their_fargate_profile_are_restarted(new_cluster, tmp_path):
    cluster = new_cluster(bootstrapSelfManagedAddons=False)
    cluster.add_addon("coredns", {"computeType": "Fargate"}, wait_for="DEGRADED")
    stale = {pod["metadata"]["name"] for pod in cluster.pods("k8s-app=kube-dns")}
    # Someone else's pod, with the same labels and the same trouble.
    cluster.kubectl("run", "bystander", "-n", "kube-system", "--image=none", "--labels=k8s-app=kube-dns")
    cluster.add_profile("p", {"namespace": "kube-system"})

    assert run_guard(cluster, tmp_path, "post", {"name": "coredns", "timeouts": SHORT}).returncode == 0

    assert [(each["repair"], set(each["before"])) for each in read_audit(tmp_path)] == [("restart-pods", stale)]
    assert "bystander" in [pod["metadata"]["name"] for pod in cluster.pods("k8s-app=kube-dns")]


def test_pods_older_than_their_identity_are_restarted_once_it_exists(new_cluster, tmp_path):
    cluster = new_cluster()
    cluster.add_group("apps")
    cluster.add_addon("eks-pod-identity-agent")
    cluster.add_addon("aws-ebs-csi-driver", wait_for="DEGRADED")
    post = guard_process(cluster, tmp_path, "post", {"name": "aws-ebs-csi-driver", "timeouts": SHORT})
    read_until(post, "addon-unhealthy")
    assert read_audit(tmp_path) == []

    role = make_role(cluster.box, "ebs", "pods.eks.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy")
    account = {"namespace": "kube-system", "serviceAccount": "ebs-csi-controller-sa"}
    cluster.call("create_pod_identity_association", roleArn=role, **account)

    assert finished(post).returncode == 0
    # A pod that changes just before its deletion is left for the next look, so it may take two rounds.
    entries = read_audit(tmp_path)
    assert {each["repair"] for each in entries} == {"restart-pods"}
    assert len({pod for each in entries for pod in each["before"]}) == 2


def test_pre_frees_the_association_that_preserve_has_kept(new_cluster, tmp_path):
    cluster, role = new_cluster(), "arn:aws:iam::123456789012:role/cni"
    identity = {"podIdentityAssociations": [{"serviceAccount": "aws-node", "roleArn": role}]}
    cluster.add_addon("eks-pod-identity-agent")
    cluster.add_addon("vpc-cni", **identity, resolveConflicts="OVERWRITE")
    cni = {"name": "vpc-cni", "identity": "pod-identity"}
    assert run_guard(cluster, tmp_path, "pre", cni, language="python").returncode == 0
    cluster.call("delete_addon", addonName="vpc-cni", preserve=True)
    eventually(lambda: "vpc-cni" not in cluster.call("list_addons")["addons"])
    assert "already exists" in refusal(cluster.add_addon, name="vpc-cni", **identity)

    assert run_guard(cluster, tmp_path, "pre", cni, language="python").returncode == 0

    assert [each["repair"] for each in read_audit(tmp_path)] == ["release-association"]
    assert len(cluster.add_addon("vpc-cni", **identity, resolveConflicts="OVERWRITE")["podIdentityAssociations"]) == 1


def test_post_keeps_the_users_values_or_prints_the_change(new_cluster, tmp_path):
    cluster = new_cluster()
    cluster.add_group("apps", size=2, taints=[APPS_TAINT])
    cluster.box.configure(update_refused_in=["DEGRADED"])
    yaml = "replicas: 1\npodAnnotations:\n  note: s3cret\n"
    cluster.add_addon("metrics-server", wait_for="DEGRADED", configurationValues=yaml)
    cluster.add_addon("coredns", {"replicaCount": 1}, wait_for="DEGRADED", resolveConflicts="OVERWRITE")
    declared = {"name": "coredns", "declares_values": True, "values": '{"replicaCount": 1}', "timeouts": SHORT}

    result = run_guard(cluster, tmp_path, "post", {"name": "metrics-server", "timeouts": SHORT}, declared)

    assert result.returncode == 0
    values = json.loads(cluster.addon("metrics-server")["configurationValues"])
    assert (values["replicas"], values["podAnnotations"]) == (1, {"note": "s3cret"})
    assert [each["key"] for each in values["tolerations"]] == ["dedicated", "CriticalAddonsOnly"]
    assert json.loads(cluster.addon("coredns")["configurationValues"]) == {"replicaCount": 1}
    assert re.search(r"coredns runs only because .*\(repair-not-durable\)", result.stdout)
    assert "configuration_values = jsonencode(" in result.stdout
    assert "s3cret" not in result.output + (tmp_path / "eksready/audit.jsonl").read_text()


def test_it_does_not_choose_between_groups_until_one_is_marked(new_cluster, tmp_path):
    cluster = new_cluster()
    cluster.add_group("apps", taints=[APPS_TAINT])
    cluster.add_group("data", taints=[APPS_TAINT | {"value": "data"}])
    cluster.add_addon("metrics-server", wait_for="DEGRADED")

    refused = run_guard(cluster, tmp_path, "post", "metrics-server")

    assert (refused.returncode, "eksready/system=true" in refused.stdout) == (1, True)
    assert read_audit(tmp_path) == []

    cluster.kubectl("label", "nodes", "-l", "eks.amazonaws.com/nodegroup=data", "eksready/system=true")

    assert run_guard(cluster, tmp_path, "post", "metrics-server").returncode == 0
    (update,) = read_audit(tmp_path)
    assert update["after"]["tolerations"][0]["value"] == "data"
