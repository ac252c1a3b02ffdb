"""`eksready apply` on Terraform that knows nothing of eksready."""

import time
from pathlib import Path

import pytest

from tests.sandbox.driver import Driver
from tests.support.hcl import PROVIDER, Folder, addon

CONTROL = Path(__file__).parents[1].joinpath("sandbox/control.tf").read_text()
APPLY = ("apply", "-auto-approve", "--patience=4")
AFTER = 'resource "terraform_data" "after" {\n depends_on = [aws_eks_addon.metrics]\n input = %s\n}\n'


def calls(cluster, operation, since):
    return [each for each in cluster.box.requests() if each.operation == operation and each.time > since]


def test_the_hcl_that_fails_by_itself_ends_active(sandbox, tmp_path):
    folder = Folder(sandbox("tainted-nodes"), tmp_path, CONTROL)
    variables = ("-var", "taint_nodes=true", "-var=timeout=20m")

    result = folder.run(*APPLY, *variables)

    assert result.returncode == 0
    assert "taint dedicated=apps:NoSchedule is not tolerated" in result.text
    assert Driver(folder.box, "main").addon("coredns")["status"] == "ACTIVE"
    assert folder.repairs()[-2:] == ["update-addon", "untaint"]
    assert "DeleteAddon" not in [each.operation for each in folder.box.requests()]
    folder.assert_settled(*variables)


@pytest.mark.slow
def test_a_slow_bystander_is_not_interrupted(cluster, tmp_path):
    cluster.box.configure(ignores_patched_health=True, concurrent_update_limit=1, health_lag=3)
    slow = (
        'resource "terraform_data" "slow" {\n provisioner "local-exec" { command = "sleep 30; echo ran >> runs" }\n}\n'
    )
    code = PROVIDER + addon("dns", "coredns") + addon("metrics", "metrics-server") + slow + AFTER % '"x"'
    folder = Folder(cluster.box, tmp_path, code, "tofu")

    result = folder.run("apply", "--patience=4", f"-chdir={tmp_path}", answer="yes\n", cwd="/")

    assert result.returncode == 0
    assert result.stdout.index("terraform_data.slow: Creation complete") < result.stdout.index("Stopping Terraform")
    assert (tmp_path / "runs").read_text() == "ran\n"
    assert "terraform_data.after" in folder.terraform.addresses()
    assert folder.repairs().count("untaint") == 2
    folder.assert_settled()


@pytest.mark.slow
def test_it_asks_and_stays_within_what_was_approved(cluster, tmp_path):
    cluster.box.configure(ignores_patched_health=True)
    folder = Folder(cluster.box, tmp_path, PROVIDER + addon("metrics", "metrics-server") + AFTER % 'file("value")')
    (tmp_path / "value").write_text("approved")

    assert folder.run("apply", answer="y\n").returncode == 1
    assert cluster.call("list_addons")["addons"] == []

    folder.terraform.run("plan", "-out=saved")
    (tmp_path / "value").write_text("changed")
    result = folder.run("apply", "--patience=4", "saved")

    assert result.returncode == 1
    assert "terraform_data.after: input differs from the approved plan" in result.text
    assert (folder.terraform.addresses(), folder.terraform.tainted()) == (["aws_eks_addon.metrics"], [])


@pytest.mark.slow
def test_declared_values_are_left_to_the_code(cluster, tmp_path):
    cluster.box.configure(ignores_patched_health=True)
    values, began = "configuration_values = jsonencode({ replicas = 1 })", time.time()
    folder = Folder(cluster.box, tmp_path, PROVIDER + addon("metrics", "metrics-server", extra=values))

    result = folder.run(*APPLY)

    assert result.returncode == 1
    assert 'configuration_values = jsonencode({ tolerations = [ {key = "dedicated"' in result.text
    assert calls(cluster, "UpdateAddon", began) == []

    # With the change made, and an EKS that has come round, the add-on is updated in place rather than replaced.
    cluster.box.configure(ignores_patched_health=False)
    fixed = 'replicas = 1, tolerations = [{ key = "dedicated", operator = "Exists" }]'
    (tmp_path / "main.tf").write_text((tmp_path / "main.tf").read_text().replace("replicas = 1", fixed))

    assert folder.run(*APPLY).returncode == 0
    assert calls(cluster, "DeleteAddon", began) == []
    folder.assert_settled()


@pytest.mark.slow
def test_terraforms_options_reach_both_plans(cluster, tmp_path):
    cluster.box.configure(ignores_patched_health=True)
    variables = 'variable "env" { default = "dev" }\nvariable "token" { ephemeral = true }\n'
    folder = Folder(cluster.box, tmp_path, PROVIDER + variables + AFTER.replace("aws_eks_addon.metrics", "") % '"old"')
    folder.env |= {"TF_CLI_ARGS_apply": "-var 'env=prod one'", "TF_WORKSPACE": "blue"}
    assert folder.run(*APPLY, "-var=token=s3cret").returncode == 0
    (tmp_path / "values.tfvars").write_text('token = "s3cret"')
    output = 'output "env" { value = var.env }\n'
    (tmp_path / "main.tf").write_text(
        PROVIDER + variables + addon("metrics", "metrics-server") + AFTER % '"old"' + output
    )

    result = folder.run(*APPLY, "-var-file", "values.tfvars", "-replace=terraform_data.after")

    assert result.returncode == 0
    assert "terraform_data.after: Creation complete" in result.stdout.partition("planning again")[2]
    assert 'env = "prod one"' in result.stdout
    assert "s3cret" not in result.output
    assert "aws_eks_addon" in (tmp_path / "terraform.tfstate.d/blue/terraform.tfstate").read_text()


# Both sides of each thing that AWS does not document. The sandbox's defaults are the other side of most.
@pytest.mark.slow
@pytest.mark.parametrize(
    "switches",
    [
        {"patch_conflicts": True, "stays_creating": True},
        {"update_refused_in": ["DEGRADED", "CREATE_FAILED", "UPDATE_FAILED"], "owns_tolerations": False},
        {"reverts_edits_after": 1, "health_lag": 10, "empty_update_shortens_lag": True},
        {"create_limit": 1, "throttle_rate": 0.2},
    ],
    ids=lambda switches: "+".join(switches),
)
def test_default_repairs_are_enough(cluster, tmp_path, switches):
    folder, began = Folder(cluster.box, tmp_path, PROVIDER + addon("metrics", "metrics-server")), time.time()
    cluster.box.configure(**switches)

    assert folder.run("apply", "-auto-approve", "--patience=20").returncode == 0

    cluster.box.configure(throttle_rate=0)
    assert "dedicated" in cluster.addon("metrics-server")["configurationValues"]
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    assert calls(cluster, "DeleteAddon", began) == []
    folder.assert_settled()


@pytest.mark.slow
@pytest.mark.parametrize(
    "switches",
    [
        {"ignores_patched_health": True, "update_refused_in": ["DEGRADED"]},
        {"reverts_edits_after": 1, "health_lag": 3, "ignores_patched_health": True, "stays_creating": True},
        {"create_limit": 4, "ignores_patched_health": True, "update_refused_in": ["CREATE_FAILED"]},
    ],
    ids=lambda switches: "+".join(switches),
)
def test_otherwise_it_names_the_opt_in_that_works(cluster, tmp_path, switches):
    folder, began = Folder(cluster.box, tmp_path, PROVIDER + addon("metrics", "metrics-server")), time.time()
    cluster.box.configure(**switches)

    refused = folder.run(*APPLY)

    assert refused.returncode == 1
    assert "--allow recreate-addon" in refused.text
    assert time.time() - began < 300, "it does not sit out the ten-minute timeout"
    assert calls(cluster, "DeleteAddon", began) == []

    cluster.box.configure(create_limit=None)  # It has done its harm, and the new add-on must not race it.
    assert folder.run(*APPLY, "--allow", "recreate-addon").returncode == 0
    assert [each.parameters["preserve"] for each in calls(cluster, "DeleteAddon", began)] == [True]
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    folder.assert_settled()
