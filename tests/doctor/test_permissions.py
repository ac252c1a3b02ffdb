"""doctor, heal and the guard, with nothing but what docs/permissions.md gives them."""

import ast
import json
import re
import time
from datetime import timedelta
from pathlib import Path

from botocore import xform_name

from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.model.access import AwsAccess
from eksready.reconcile.polling import see_through
from eksready.repairs import registry
from eksready.repairs.repair import DuplicateEntry
from eksready.sources.live.access_entries import entry_of, scopes_of
from tests.doctor import clinic
from tests.doctor.clinic import EFS_TAINT, doctor, errors, heal, tainted
from tests.doctor.estate import IMAGE
from tests.sandbox.driver import ROLE, eventually, make_node_role, make_role
from tests.snapshots.taking import examined, take, verdicts
from tests.support.app import read_audit
from tests.support.guard import finished, guard_process, run_guard

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/permissions.md").read_text()
READ, REPAIR, ADMINS = re.findall(r"```json\n(.*?)```", PAGE, re.S)
RBAC = "---\n".join(re.findall(r"```yaml\n(.*?)```", PAGE, re.S))
SECRET = "hunter2-do-not-print"
# AWS asks for these on behalf of another call.
IMPLIED = {"iam:PassRole", "eks:TagResource", "eks:CreatePodIdentityAssociation"}


def actions(*documents):
    return {
        action for each in documents for statement in json.loads(each)["Statement"] for action in statement["Action"]
    }


def credentials(cluster, name, *documents):
    role = make_role(cluster.box, name, "ec2.amazonaws.com")
    for index, document in enumerate(documents):
        cluster.box.client("iam").put_role_policy(RoleName=name, PolicyName=f"p{index}", PolicyDocument=document)
    cluster.call("create_access_entry", principalArn=role, kubernetesGroups=[f"eksready-{name}"])
    return clinic.keys_of(cluster.box, role)


def calls_by(cluster, name):
    return {f"{each.service}:{each.operation}" for each in cluster.box.requests() if f"/{name}/" in each.caller}


def test_the_policies_hold_no_action_that_the_code_does_not_call():
    folders = ("sources/live", "repairs", "commands/doctor", "sources/lock", "clients")
    nodes = [
        x
        for name in folders
        for path in (ROOT / "eksready" / name).rglob("*.py")
        for x in ast.walk(ast.parse(path.read_text()))
    ]
    words = {x.attr for x in nodes if isinstance(x, ast.Attribute)} | {
        x.value for x in nodes if isinstance(x, ast.Constant)
    }
    for action in actions(READ, REPAIR, ADMINS) - IMPLIED:
        assert xform_name(action.partition(":")[2]) in words


def test_the_policy_has_each_call_about_the_network_and_none_is_essential(estate):
    estate.dhcp(domain_name=["a.example"], domain_name_servers=["AmazonProvidedDNS"])
    estate.endpoint("sts", PrivateDnsEnabled=False)
    listed = {"IpProtocol": "-1", "PrefixListIds": [{"PrefixListId": "pl-1"}]}
    estate.replies["DescribeSecurityGroups"] = lambda x: x["SecurityGroups"][0]["IpPermissionsEgress"].append(listed)
    estate.now -= timedelta(minutes=59)
    estate.add_group(size=2, joined=1, ImageId=IMAGE)
    usual = {each.rule for each in estate.report().findings}
    calls = set(estate.calls)
    unmentioned, for_a_fix = set(calls), "ec2:DescribeInternetGateways"
    assert {f"ec2:{each}" for each in calls} | {for_a_fix} == {x for x in actions(READ) if x.startswith("ec2:")}
    for call in calls:
        estate.denied = {call}
        report = estate.report()
        assert ({each.rule for each in report.findings}, report.failed_rules) == (usual, ())
        unmentioned -= {call for each in report.not_checked if call in each.reason}
    assert unmentioned == {"DescribeImages", "DescribePrefixLists"}, "these only settle a doubt about a closed path"


def make_the_other_repairs(cluster, home, repairer):
    def fail_an_update(replicas):
        cluster.kubectl("set", "image", "-n", "kube-system", "deployment/ebs-csi-controller", "*=registry.invalid/own")
        cluster.update_addon(driver, {"controller": {"replicaCount": replicas}}, resolveConflicts="NONE")
        cluster.await_addon(driver, "UPDATE_FAILED")

    driver, account = "aws-ebs-csi-driver", "ebs-csi-controller-sa"
    role = make_role(
        cluster.box, "YOUR-ADD-ON-ROLES-ebs", "pods.eks.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy"
    )
    cluster.add_addon("eks-pod-identity-agent")
    identity = [{"serviceAccount": account, "roleArn": role}]
    cluster.add_addon(driver, podIdentityAssociations=identity, tags={"a": "b"})
    overwriting = ("--allow=overwrite-conflicts", "--allow=update-addon")
    fail_an_update(1)
    assert heal(cluster, home, *overwriting, env=repairer).returncode == 0
    fail_an_update(3)
    cluster.box.configure(update_refused_in=["UPDATE_FAILED"])
    assert heal(cluster, home, *overwriting, "--allow=recreate-addon", env=repairer).returncode == 0

    cluster.call("delete_addon", addonName=driver, preserve=True)
    eventually(lambda: driver not in cluster.call("list_addons")["addons"])
    again = {"name": driver, "identity": "pod-identity"}
    assert run_guard(cluster, home, "pre", again, language="python", env=repairer).returncode == 0
    cluster.add_addon(driver, podIdentityAssociations=identity, resolveConflicts="OVERWRITE")

    cluster.box.configure(karpenter=False, cloud_controller_misses=1)
    cluster.add_group("stuck")
    time.sleep(3)
    assert heal(cluster, home, "--allow=replace-node", "--grace=3", env=repairer).returncode == 0
    assert "autoscaling:TerminateInstanceInAutoScalingGroup" in calls_by(cluster, "repairers")


def release_an_entry(cluster, keys, monkeypatch):
    """Without the guard's step around it, which needs a Terraform state."""
    creator = make_role(cluster.box, "creator", "ec2.amazonaws.com")
    cluster.call("create_access_entry", principalArn=creator)
    admin = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
    cluster.call("associate_access_policy", principalArn=creator, policyArn=admin, accessScope={"type": "cluster"})
    for name, value in (cluster.box.env | keys).items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)
    connection = Connection(Aws(AwsAccess()), cluster.name, SystemClock())
    (action,) = registry.actions(DuplicateEntry(entry_of(connection, creator), scopes_of(connection, creator)))
    see_through(connection.clock, action.perform(connection))
    assert {"eks:DeleteAccessEntry"} <= calls_by(cluster, "admins") <= actions(READ, ADMINS)
    assert creator not in cluster.call("list_access_entries")["accessEntries"]


def test_the_documented_permissions_are_enough_and_no_secret_is_shown(cluster, tmp_path, capsys, monkeypatch):
    cluster.kubectl("apply", "-f", "-", text=RBAC)
    reader, repairer = credentials(cluster, "readers", READ), credentials(cluster, "repairers", READ, REPAIR)
    cluster.box.configure(enforce_iam=True)

    # Before an upgrade. Nodes that trail the control plane give an insight whose details are read.
    cluster.add_group("old", version="1.33")
    report = doctor(cluster, "--upgrade-to=1.35", env=reader)
    assert "upgrade-insight" in {each["rule"] for each in report["findings"]}
    upgrade = run_guard(cluster, tmp_path, "upgrade", upgrade={"version": "1.35"}, env=reader)
    assert (upgrade.returncode, "AccessDenied" in upgrade.output + json.dumps(report)) == (0, False)
    assert {"eks:DescribeInsight", "eks:DescribeClusterVersions"} <= calls_by(cluster, "readers")
    cluster.call("delete_nodegroup", nodegroupName="old")
    eventually(lambda: len(cluster.nodes()) == 1 and cluster.call("list_nodegroups")["nodegroups"] == ["system"])

    # A stuck NodeClaim, a driver that left its taint, and pods that crash, with a secret in their environment.
    cluster.add_addon("aws-efs-csi-driver")
    cluster.add_addon("aws-ebs-csi-driver", {"controller": {"env": [{"name": "TOKEN", "value": SECRET}]}}, "DEGRADED")
    cluster.kubectl("set", "env", "-n", "kube-system", "deployment/ebs-csi-controller", f"PASSWORD={SECRET}")
    clinic.add_pool(cluster, 2, stuck=1)
    cluster.kubectl("taint", "nodes", "-l", "eks.amazonaws.com/nodegroup", f"{EFS_TAINT}:NoSchedule")
    causes = {"karpenter-uninitialized", "startup-taint-stays", "identity-missing"}
    report = eventually(lambda: causes <= set(errors(found := doctor(cluster, "--grace=5", env=reader))) and found)
    # The EFS driver has no role, and may need none.
    assert [each["subject"] for each in report["not_checked"]] == ["aws-efs-csi-driver"]
    assert heal(cluster, tmp_path, "--allow=replace-node", "--grace=5", "--dry-run", env=reader).returncode == 1
    cluster.call("delete_addon", addonName="aws-ebs-csi-driver")
    eventually(lambda: "aws-ebs-csi-driver" not in cluster.call("list_addons")["addons"])
    assert heal(cluster, tmp_path, "--allow=replace-node", "--grace=5", env=repairer).returncode == 0
    assert tainted(cluster) | tainted(cluster, EFS_TAINT) == set()
    clinic.remove_pool(cluster)

    # An add-on that no node accepts, from pre to post.
    assert run_guard(cluster, tmp_path, "pre", "metrics-server", env=repairer).returncode == 0
    cluster.kubectl("taint", "nodes", "--all", "dedicated=apps:NoSchedule")
    watching = guard_process(cluster, tmp_path, "watch", "metrics-server", env=repairer)
    time.sleep(2)  # The watcher follows only what is created after its apply began.
    cluster.add_addon("metrics-server", {"apiToken": SECRET})
    assert finished(watching).returncode == 0
    assert run_guard(cluster, tmp_path, "post", "metrics-server", env=repairer).returncode == 0
    assert SECRET in cluster.addon("metrics-server")["configurationValues"]
    cluster.kubectl("taint", "nodes", "--all", "dedicated-")
    make_the_other_repairs(cluster, tmp_path, repairer)
    release_an_entry(cluster, credentials(cluster, "admins", READ, ADMINS), monkeypatch)
    made = {each["repair"] for each in read_audit(tmp_path)}
    assert made == registry.declared().keys() - {"untaint", "release-creator-entry", "keep-release", "unlock-release"}

    assert {"eks:DescribeCluster", "iam:GetRole"} <= calls_by(cluster, "readers") <= actions(READ)
    assert {"eks:UpdateAddon"} <= calls_by(cluster, "repairers") <= actions(READ, REPAIR)
    written = capsys.readouterr().out + "".join(x.read_text() for x in tmp_path.rglob("*") if x.is_file())
    print(written)
    assert "forbidden" not in written
    for hidden in (SECRET, "k8s-aws-v1.", *reader.values(), *repairer.values()):
        assert hidden not in written


def test_the_documented_permissions_show_what_is_broken_in_iam(cluster, tmp_path):
    iam, kms, ec2 = map(cluster.box.client, ("iam", "kms", "ec2"))
    issuer = cluster.eks.describe_cluster(name=cluster.name)["cluster"]["identity"]["oidc"]["issuer"]
    made = iam.create_open_id_connect_provider(Url=issuer, ClientIDList=["sts.amazonaws.com"], ThumbprintList=[])
    provider = made["OpenIDConnectProviderArn"]
    trust = {"Effect": "Allow", "Principal": {"Federated": provider}, "Action": "sts:AssumeRoleWithWebIdentity"}
    role = make_role(cluster.box, "web-identity", "ec2.amazonaws.com", "service-role/AmazonEBSCSIDriverPolicy")
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    iam.update_assume_role_policy(RoleName="web-identity", PolicyDocument=document)
    cluster.add_addon("aws-ebs-csi-driver", serviceAccountRoleArn=role)
    disk = {"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": True, "KmsKeyId": kms.create_key()["KeyMetadata"]["Arn"]}}
    ec2.create_launch_template(LaunchTemplateName="encrypted", LaunchTemplateData={"BlockDeviceMappings": [disk]})
    nodes = make_node_role(cluster.box, "spare-nodes")
    cluster.add_group("spare", size=0, nodeRole=nodes, launchTemplate={"name": "encrypted", "version": "1"})
    cluster.kubectl("apply", "-f", "-", text=RBAC.replace("eksready-readers", "eksready-auditors"))
    auditor = credentials(cluster, "auditors", READ)
    iam.delete_open_id_connect_provider(OpenIDConnectProviderArn=provider)
    cluster.call("delete_access_entry", principalArn=nodes)
    cluster.box.configure(enforce_iam=True)

    report = doctor(cluster, env=auditor)

    said = json.dumps(report["findings"])
    assert all(each in said for each in ("no OIDC provider", "AWSServiceRoleForAutoScaling", "no access entry"))
    assert report["not_checked"] == []
    assert "Not read (AccessDenied" not in take(cluster, saved := tmp_path / "saved.json.gz", env=auditor).stderr
    assert verdicts(examined(saved)) == verdicts(report)
    assert {"iam:GetOpenIDConnectProvider", "kms:ListGrants"} <= calls_by(cluster, "auditors") <= actions(READ)

    # The cluster has no such kind, and a reader who may not list it is told 403 all the same.
    variable = ("set", "env", "-n", "kube-system", "daemonset/aws-node")
    cluster.kubectl(*variable, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true")
    calls = clinic.run(cluster.box, "doctor", cluster.name, "--verbose", env=auditor).stderr
    cluster.kubectl(*variable, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG-")
    assert re.findall(r"/eniconfigs: (\d+)", calls) == ["404"]


def test_what_may_not_be_read_is_not_checked(cluster, tmp_path):
    least = clinic.policy("Allow", "eks:DescribeCluster", "eks:ListAddons", "eks:DescribeAddon")
    cluster.add_addon("vpc-cni", resolveConflicts="OVERWRITE")
    stranger = credentials(cluster, "strangers", least)
    cluster.box.configure(enforce_iam=True)

    report = doctor(cluster, env=stranger)

    assert report["findings"] == []
    reasons = {each["rule"]: each["reason"] for each in report["not_checked"]}
    assert "iam:GetRole" in reasons["cluster-role-incomplete"]
    assert "eks:ListNodegroups" in reasons["compute-unhealthy"]
    assert "nodes is forbidden" in reasons["kubernetes"]
    taken = take(cluster, saved := tmp_path / "saved.json.gz", env=stranger)
    assert (taken.returncode, "iam:get_role" in taken.stderr, "answered 403): " in taken.stderr) == (3, True, True)
    assert examined(saved) == report

    upgrade = run_guard(cluster, tmp_path, "upgrade", upgrade={"version": "1.35"}, env=stranger)
    assert (upgrade.returncode, "eks:ListInsights" in upgrade.stdout) == (0, True)

    cluster.box.configure(enforce_iam=False)
    cluster.call("delete_access_entry", principalArn=f"{ROLE}strangers")
    change = {"actions": ["no-op"], "after": {"cluster_name": "main", "addon_name": "vpc-cni"}}
    kept = {"address": "aws_eks_addon.cni", "mode": "managed", "type": "aws_eks_addon", "name": "cni", "change": change}
    (tmp_path / "plan.json").write_text(json.dumps({"format_version": "1.2", "resource_changes": [kept]}))
    commands = (["doctor", "main"], ["doctor", "--all"], ["check", str(tmp_path / "plan.json"), "--live"])
    eventually(lambda: "401" in clinic.run(cluster.box, "doctor", "main", env=stranger).stdout)
    for command in (*commands, ["heal", "main"]):
        result = clinic.run(cluster.box, *command, env=stranger)
        assert (result.returncode, result.stdout.count("answered 401")) == (3, 1)
        assert "create-access-entry" in result.stdout
        assert "not looked at" in result.stdout.splitlines()[-1]
    for command in commands:
        result = clinic.run(cluster.box, *command, "--aws-only", env=stranger)
        assert (result.returncode, "401" in result.stdout, "not looked at" in result.stdout) == (0, False, True)
