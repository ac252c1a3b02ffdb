"""The stacks that users copy, through the real programs."""

import json
import re

import pytest

from tests.sandbox.driver import Driver, eventually
from tests.support.app import CORE, App
from tests.support.terraform import Terraform
from tests.teardown import scenes

EXAMPLES = {
    "fargate": (*CORE, "external-dns"),
    "private": CORE,
    "auto-mode": ("metrics-server",),
    "ipv6": CORE,
}
VARIABLES = {
    "TF_VAR_public_access_cidrs": '["8.8.4.0/24"]',
    "TF_VAR_developers_role_arn": "arn:aws:iam::123456789012:role/developers",
}

OWN_RESOURCES = """
from cdktf import Aspects, TerraformResource
from cdktf_cdktf_provider_aws.eks_addon import EksAddon

cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=default_vpc)
cluster.add_node_group("main")
release = TerraformResource(stack, "release", terraform_resource_type="terraform_data", depends_on=[cluster.ready])
cluster.add_addon("metrics-server", after=[release])
EksAddon(stack, "own", cluster_name=cluster.resource.name, addon_name="snapshot-controller", depends_on=[release])
Aspects.of(stack).add(GuardAddons())
"""


def stacks(app):
    return json.loads((app.folder / "cdktf.out/manifest.json").read_text())["stacks"]


def check(app, name):
    """Synthesizes and plans. Nothing may warn of anything. The plan is saved as `plan`."""
    app.run("python", "main.py", name)
    assert stacks(app)[name]["annotations"] == []
    terraform = Terraform(app.folder / "cdktf.out/stacks" / name, app.env | VARIABLES, provider_of=app.box)
    terraform.init()
    terraform.run("plan", "-out=plan")
    (app.folder / "plan.json").write_text(terraform.run("show", "-json", "plan").stdout)
    report = json.loads(app.run("eksready", "check", "plan.json", "--format", "json", check=False).stdout)
    assert [each for each in report["findings"] if each["severity"] != "note"] == []
    return terraform


def check_and_deploy(app, name):
    terraform = check(app, name)
    terraform.run("apply", "plan")
    assert terraform.plan_is_empty()


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_deploys_and_then_plans_empty(sandbox, tmp_path, name):
    app = App(sandbox(), tmp_path)
    check_and_deploy(app, name)
    assert app.statuses(name) == dict.fromkeys(EXAMPLES[name], "ACTIVE")


def test_one_deploy_of_production_gives_nodes_and_load_balancers_and_a_destroy_leaves_nothing(sandbox, tmp_path):
    box = sandbox()
    app = App(box, tmp_path)
    terraform, which = check(app, "production"), ("--auto-approve", "--app", "python main.py production")
    app.run("cdktf", "deploy", *which, **VARIABLES)
    cluster = Driver(box, "production")
    assert app.statuses("production") == dict.fromkeys((*CORE, "aws-ebs-csi-driver", "metrics-server"), "ACTIVE")
    for name in ("karpenter", "aws-load-balancer-controller"):
        ready = ("get", "deployment", name, "-n", "kube-system", "-o", "jsonpath={.status.readyReplicas}")
        eventually(lambda ready=ready: cluster.kubectl(*ready) == "2")
    assert scenes.karpenter_instances(box) == []

    cluster.deploy("web")
    cluster.kubectl("create", "service", "loadbalancer", "web", "--tcp=80")
    eventually(lambda: cluster.ready_pods("app=web") and scenes.balancers(box))
    (pod,), (node,) = cluster.pods("app=web"), cluster.nodes("karpenter.sh/nodepool=general")
    assert pod["spec"]["nodeName"] == node["metadata"]["name"]
    assert terraform.plan_is_empty()

    code = tmp_path / "stacks/production.py"
    code.write_text(code.read_text().replace("deletion_protection=True", "deletion_protection=False"))
    app.run("python", "main.py", "production")
    terraform.apply()
    (step,) = (each for each in terraform.addresses() if "cluster-unpublish" in each)
    assert "so nothing in it is deleted" in terraform.run("destroy", "-auto-approve", f"-target={step}").text
    assert scenes.balancers(box)
    terraform.apply()

    output = app.run("cdktf", "destroy", *which, **VARIABLES).output
    steps = (("unpublish", "Service default/web"), ("drain", "NodePool general"), ("drain", "EC2NodeClass general"))
    assert all(re.search(rf"cluster-{step}.*: deleted  {what}", output) for step, what in steps)
    assert (box.leftovers(), scenes.karpenter_instances(box), scenes.balancers(box)) == ([], [], [])


def test_the_minimal_example_deploys_and_another_stack_adds_to_its_cluster(sandbox, tmp_path):
    app = App(sandbox(), tmp_path)
    minimal = check(app, "minimal")
    app.run("cdktf", "deploy", "--auto-approve", "--app", "python main.py minimal")
    assert minimal.plan_is_empty()
    assert app.statuses("minimal") == dict.fromkeys(CORE, "ACTIVE")

    check_and_deploy(app, "existing-cluster")
    assert app.statuses("minimal") == dict.fromkeys((*CORE, "aws-ebs-csi-driver", "cert-manager", "adot"), "ACTIVE")


def test_a_member_of_the_fleet_deploys_under_its_role_with_locked_state(sandbox, tmp_path):
    app = App(sandbox(), tmp_path)
    s3 = app.box.client("s3")
    s3.create_bucket(Bucket="example-terraform-state")
    check_and_deploy(app, "staging-us")
    assert [each["Key"] for each in s3.list_objects_v2(Bucket="example-terraform-state")["Contents"]] == [
        "eks/staging-us.tfstate"
    ]
    backend = json.loads((tmp_path / "cdktf.out/stacks/staging-us/.terraform/terraform.tfstate").read_text())["backend"]
    assert backend["config"]["use_lockfile"] is True


def test_the_aspect_and_an_addon_that_waits_for_a_resource(sandbox, tmp_path):
    app = App(sandbox(), tmp_path, OWN_RESOURCES)
    app.synth().apply()
    app.assert_settled("main", (*CORE, "metrics-server", "snapshot-controller"))
