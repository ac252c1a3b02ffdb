"""Changes in AWS that break nothing at once. doctor warns of each, and its commands clear the warning."""

import shlex
import subprocess

import pytest

from tests.doctor.clinic import doctor, terminate, text
from tests.sandbox.driver import SUBNETS, eventually, holds, make_node_role, make_role
from tests.support import aws_cli
from tests.trust.account import MANAGED, document, service

pytestmark = pytest.mark.xdist_group("foresight")

EFS, EFS_POLICY, AGENT = "aws-efs-csi-driver", "service-role/AmazonEFSCSIDriverPolicy", "eks-pod-identity-agent"
JOINING, IDENTITY = "nodes-may-not-join", "identity-missing"
APPS, POOL = "eks.amazonaws.com/nodegroup=apps", "karpenter.sh/nodepool=batch"


class Scene:
    """Two groups, a driver with Pod Identity, and a Karpenter with a pool that has no node."""

    def __init__(self, cluster):
        self.cluster, self.box = cluster, cluster.box
        self.iam, self.ec2 = self.box.client("iam"), self.box.client("ec2")
        self.box.configure(karpenter=True)
        self.apps_role, self.pool_role = (make_node_role(self.box, each) for each in ("apps", "batch"))
        cluster.add_group("apps", nodeRole=self.apps_role, taints=[{"key": "apps", "effect": "NO_SCHEDULE"}])
        cluster.add_addon(AGENT)
        self.associate("efs", "kube-system", "efs-csi-controller-sa", EFS_POLICY)
        cluster.add_addon(EFS)
        self._add_karpenter()
        self.usual = eventually(self.healthy)

    def associate(self, role, namespace, account, policy):
        arn = make_role(self.box, role, "pods.eks.amazonaws.com", policy)
        self.cluster.call("create_pod_identity_association", namespace=namespace, serviceAccount=account, roleArn=arn)

    def _add_karpenter(self):
        cluster = self.cluster
        self.associate("karpenter", "default", "karpenter", "AdministratorAccess")
        cluster.call("create_access_entry", principalArn=self.pool_role, type="EC2_LINUX")
        cluster.kubectl("create", "serviceaccount", "karpenter")
        variables = [{"name": "KARPENTER_SERVICE", "value": "karpenter"}, {"name": "AWS_REGION", "value": "us-east-1"}]
        container = {"name": "controller", "image": "registry.invalid/controller", "env": variables}
        on_system = {"eks.amazonaws.com/nodegroup": "system"}
        cluster.deploy("karpenter", containers=[container], serviceAccountName="karpenter", nodeSelector=on_system)
        eventually(lambda: cluster.try_kubectl("get", "nodepools,ec2nodeclasses").returncode == 0)
        spec = {"role": "batch", "amiSelectorTerms": [{"alias": "al2023@latest"}]}
        reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "batch"}
        template = {"spec": {"nodeClassRef": reference, "taints": [{"key": "batch", "effect": "NoSchedule"}]}}
        named = {"metadata": {"name": "batch"}}
        cluster.apply(
            {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "spec": spec} | named,
            {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "spec": {"template": template}} | named,
        )

    def report(self):
        return doctor(self.cluster, "--grace=1")

    def healthy(self):
        """The report, once it has all the proofs. A cluster this small has warnings about DNS."""
        report = self.report()
        ours = [x for x in report["findings"] if x["rule"] in (JOINING, IDENTITY) or x["severity"] != "warning"]
        return not ours and "pool batch" in str(report.get("proved")) and report

    def foretold(self, rule, *words):
        """The one finding that is new."""
        usual = {(each["rule"], each["subject"]) for each in self.usual["findings"]}

        def new():
            found = [each for each in self.report()["findings"] if (each["rule"], each["subject"]) not in usual]
            return [(x["rule"], x["severity"]) for x in found] == [(rule, "warning")] and found[0]

        finding = eventually(new, timeout=30)
        assert finding["message"].startswith("When ")
        assert all(each in text(finding) for each in (*words, "in Terraform"))
        return finding

    def run(self, finding):
        for words in map(shlex.split, finding["fix"].splitlines()[1:]):
            if words[0] == "aws":
                aws_cli.run(self.box.client, words)
            else:
                subprocess.run(words, env=self.box.env, check=True)

    def cure(self, finding):
        self.run(finding)
        eventually(self.healthy, timeout=60)

    def detach(self, role, policy):
        self.iam.detach_role_policy(RoleName=role, PolicyArn=MANAGED + policy)

    def ready(self, selector):
        condition = {"type": "Ready", "status": "True"}.items()
        nodes = self.cluster.nodes(selector)
        return {
            x["spec"]["providerID"] for x in nodes if any(condition <= y.items() for y in x["status"]["conditions"])
        }

    def replace_node(self):
        """Of the group apps. Returns when the old one has gone."""
        (old,) = self.ready(APPS)
        terminate(self.box, old)
        eventually(lambda: old not in {each["spec"]["providerID"] for each in self.cluster.nodes(APPS)})

    def grow_pool(self):
        selector = dict([POOL.split("=")])
        self.cluster.deploy("batch", nodeSelector=selector, tolerations=[{"key": "batch", "operator": "Exists"}])
        eventually(self.cluster.node_claims)

    def consoles(self):
        found = (x["InstanceId"] for each in self.ec2.describe_instances()["Reservations"] for x in each["Instances"])
        return "\n".join(self.ec2.get_console_output(InstanceId=each).get("Output", "") for each in found)


@pytest.fixture(scope="module")
def scene(shared_cluster):
    return Scene(shared_cluster)


def test_a_healthy_cluster_gets_its_proofs_and_a_node_that_is_replaced_is_ready(scene):
    proved = {each["rule"]: each["statement"] for each in scene.usual["proved"]}
    assert "groups apps, system and pool batch could launch" in proved[JOINING]
    assert all(each in proved[IDENTITY] for each in (EFS, "vpc-cni", "karpenter"))
    assert ("cluster-role-incomplete" in proved, scene.usual["not_checked"]) == (True, [])
    scene.replace_node()
    eventually(lambda: scene.ready(APPS))


def test_a_deleted_route_is_one_warning_and_keeps_the_next_node_out(scene):
    (subnet,) = scene.ec2.describe_subnets(SubnetIds=SUBNETS[:1])["Subnets"]
    main = [{"Name": "vpc-id", "Values": [subnet["VpcId"]]}, {"Name": "association.main", "Values": ["true"]}]
    (table,) = scene.ec2.describe_route_tables(Filters=main)["RouteTables"]
    scene.ec2.delete_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0")
    finding = scene.foretold(JOINING, "group apps", "group system", "NodePool batch", "has no default route")

    scene.replace_node()
    eventually(lambda: "DescribeInstances, request send failed" in scene.consoles())
    assert not scene.ready(APPS)
    scene.cure(finding)


def test_a_node_role_that_may_not_pull_leaves_the_next_node_unready(scene):
    scene.detach("apps", "AmazonEC2ContainerRegistryReadOnly")
    finding = scene.foretold(JOINING, "When group apps next", "cannot pull images")

    scene.replace_node()
    eventually(lambda: "no basic auth credentials" in str(scene.cluster.pods("k8s-app=aws-node")))
    assert not scene.ready(APPS)
    scene.cure(finding)


def test_a_pool_whose_role_has_lost_the_policy_of_the_cni(scene):
    scene.detach("batch", "AmazonEKS_CNI_Policy")
    scene.cure(scene.foretold(IDENTITY, "vpc-cni", "on NodePool batch"))


def test_a_node_role_that_no_longer_trusts_ec2(scene):
    scene.iam.update_assume_role_policy(RoleName="batch", PolicyDocument=document(service("ssm")))
    scene.cure(scene.foretold(JOINING, "When NodePool batch next", "ec2.amazonaws.com"))


def test_a_driver_whose_role_has_lost_its_policy(scene):
    scene.detach("efs", EFS_POLICY)
    scene.cure(scene.foretold(IDENTITY, EFS, "role efs does not allow"))


def test_a_driver_whose_association_is_deleted(scene):
    (found,) = scene.cluster.call("list_pod_identity_associations", namespace="kube-system")["associations"]
    scene.cluster.call("delete_pod_identity_association", associationId=found["associationId"])
    scene.cure(scene.foretold(IDENTITY, EFS, "now has no association"))


def test_a_deleted_agent_is_one_warning(scene):
    scene.cluster.call("delete_addon", addonName=AGENT)
    scene.cure(scene.foretold(IDENTITY, EFS, "karpenter", f"needs {AGENT}"))


def test_a_pool_whose_access_entry_is_deleted_gets_no_node_until_it_is_back(scene):
    scene.cluster.call("delete_access_entry", principalArn=scene.pool_role)
    finding = scene.foretold(JOINING, "When NodePool batch next", "has no access entry")

    scene.grow_pool()
    eventually(lambda: 'err="Unauthorized"' in scene.consoles())
    assert holds(lambda: not scene.cluster.nodes(POOL), seconds=0.5)
    scene.run(finding)
    (first,) = eventually(lambda: scene.ready(POOL))
    scene.ec2.terminate_instances(InstanceIds=[first.rpartition("/")[2]])
    eventually(lambda: scene.ready(POOL) - {first})
    eventually(scene.healthy)
