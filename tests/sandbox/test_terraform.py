"""Plain HCL through the real Terraform, OpenTofu and AWS provider."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.terraform import Terraform

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def env(module_sandbox):
    """For the tests that make nothing in AWS."""
    return module_sandbox().env


def test_the_control_is_tainted_unless_its_nodes_are_not(sandbox, tmp_path):
    shutil.copy(HERE / "control.tf", tmp_path)
    terraform = Terraform(tmp_path, sandbox().env)
    terraform.init()

    # The provider's polls come at about 3, 6 and 13 seconds, and the last must see DEGRADED.
    failed = terraform.apply("-var=taint_nodes=true", "-var=timeout=15s", check=False)
    assert failed.returncode == 1
    assert "timeout while waiting for state to become 'ACTIVE' (last state: 'DEGRADED'" in failed.text
    assert terraform.tainted() == ["aws_eks_addon.coredns"]

    terraform.apply("-var=taint_nodes=false")
    assert terraform.tainted() == []


def test_a_provider_logs_when_it_is_asked_to(env, tmp_path):
    (tmp_path / "main.tf").write_text('resource "null_resource" "one" {}')
    env = {name: value for name, value in env.items() if not name.startswith("TF_LOG")}
    Terraform(tmp_path, env).init()

    for variable in ("TF_LOG", "TF_LOG_PROVIDER"):
        log = Terraform(tmp_path, env | {variable: "trace"}).run("plan").stderr
        assert "@module=sdk.proto" in log
        assert "@module=sdk.framework" in log


def test_every_resource_has_an_empty_next_plan_and_destroy_leaves_nothing(sandbox, tmp_path):
    """With OpenTofu and the newer provider, since the other tests have Terraform and the older one."""
    (tmp_path / "main.tf").write_text((HERE / "everything.tf").read_text().replace("6.25.0", "6.46.0"))
    box = sandbox(ready_made=False)
    terraform = Terraform(tmp_path, box.env, "tofu")
    terraform.init()
    terraform.apply()
    assert terraform.plan_is_empty()
    terraform.destroy()
    assert box.leftovers() == []


def test_cdktf_needs_no_registry(env, tmp_path):
    stack = tmp_path / "cdktf.out" / "stacks" / "one"
    stack.mkdir(parents=True)
    configuration = {
        "//": {"metadata": {"stackName": "one", "backend": "local"}, "outputs": {"one": {"made": "made"}}},
        "terraform": {"required_providers": {"null": {"source": "hashicorp/null", "version": "3.3.0"}}},
        "resource": {"null_resource": {"one": {}}},
        "output": {"made": {"value": "in the sandbox"}},
    }
    (stack / "cdk.tf.json").write_text(json.dumps(configuration))
    entry = {"name": "one", "workingDirectory": "stacks/one", "synthesizedStackPath": "stacks/one/cdk.tf.json"}
    manifest = {"version": "0.21.0", "stacks": {"one": entry | {"annotations": [], "dependencies": []}}}
    (tmp_path / "cdktf.out" / "manifest.json").write_text(json.dumps(manifest))
    project = {"language": "python", "app": "true", "projectId": "test", "sendCrashReports": "false"}
    (tmp_path / "cdktf.json").write_text(json.dumps(project))
    for arguments in (["deploy", "--auto-approve"], ["output", "--skip-provider-lock"]):
        command = ["cdktf", *arguments, "--skip-synth"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "in the sandbox" in done.stdout


def test_auto_mode_on_ipv6_has_an_empty_next_plan_and_destroy_leaves_nothing(sandbox, tmp_path):
    shutil.copy(HERE / "ipv6.tf", tmp_path)
    box = sandbox()
    terraform = Terraform(tmp_path, box.env, provider_of=box)
    terraform.init()
    terraform.apply()
    assert terraform.plan_is_empty()
    terraform.destroy()
    assert box.leftovers() == []
