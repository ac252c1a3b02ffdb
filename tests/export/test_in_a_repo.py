"""Both modules in an HCL repository, on a runner that has only the core package."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.app import ROOT, App
from tests.support.terraform import Terraform

REPOS = Path(__file__).parent / "repos"


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo").mkdir()
    return tmp_path / "repo"


def add(repo, *names):
    for name in names:
        shutil.copy(REPOS / name, repo)


def export_with(terraform, *arguments):
    subprocess.run(["eksready", "export", *arguments], cwd=terraform.folder, env=terraform.env, check=True)


def create_role(box, name):
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    return box.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument=document)["Role"]["Arn"]


def plan_as_one_and_apply_as_another(box, terraform):
    """Returns the apply's output, once the planning role has seen an empty plan."""
    planner, applier = create_role(box, "planner"), create_role(box, "applier")
    terraform.init()
    terraform.run("plan", "-out=plan", f"-var=role={planner}", f"-var=guard_role={applier}")
    output = terraform.run("apply", f"-var=role={applier}", "plan").output

    calls = [each for each in box.requests() if each.service == "eks"]
    by_the_guard = [each for each in calls if "eksready" in each.user_agent]
    creations = [each for each in calls if each.operation.startswith("Create")]
    for requests in (by_the_guard, creations):
        assert {each.caller.split("/")[1] for each in requests} == {"applier"}
    assert "going by what AWS shows" not in output
    assert terraform.tainted() == []
    assert terraform.plan_is_empty(f"-var=role={planner}", f"-var=guard_role={planner}")
    return output


def test_the_default_stack_applies_and_plans_empty(sandbox, runner_env, repo, tmp_path):
    box = sandbox()
    terraform = Terraform(repo, runner_env(box))
    App(box, tmp_path).run("python", "main.py")
    export_with(terraform, "modules/eks", "--from", tmp_path / "cdktf.out")
    add(repo, "roles.tf", "exported.tf")

    output = plan_as_one_and_apply_as_another(box, terraform)

    assert "coredns is ACTIVE" in output
    assert "6.46.0" in (repo / ".terraform.lock.hcl").read_text()
    for file in (repo / "modules/eks").iterdir():
        assert str(tmp_path) not in file.read_text()
        assert str(ROOT) not in file.read_text()


def test_the_guard_module_repairs_hand_written_addons(sandbox, runner_env, repo):
    box = sandbox(taint_on_addon_create="metrics-server:dedicated=apps:NoSchedule")
    terraform = Terraform(repo, runner_env(box), "tofu")
    export_with(terraform, "--guard-module", "modules/guard")
    add(repo, "roles.tf", "cluster.tf", "hand_written.tf")

    output = plan_as_one_and_apply_as_another(box, terraform)

    assert any("terraform_data.watch" in line and "add-tolerations" in line for line in output.splitlines()), output
    addon = box.client("eks").describe_addon(clusterName="main", addonName="metrics-server")["addon"]
    assert addon["status"] == "ACTIVE"
    assert "dedicated" in [each.get("key") for each in json.loads(addon["configurationValues"])["tolerations"]]
