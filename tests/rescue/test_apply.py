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


@pytest.mark.main_scenario
def test_the_hcl_that_fails_by_itself_ends_active(sandbox, tmp_path):
    folder = Folder(sandbox("tainted-nodes"), tmp_path, CONTROL)
    variables = ("-var", "taint_nodes=true", "-var=timeout=20m")

    result = folder.run(*APPLY, *variables)

    assert result.returncode == 0
    assert "taint dedicated=apps:NoSchedule is not tolerated" in result.text
    assert Driver(folder.box, "main").addon("coredns")["status"] == "ACTIVE"
    assert folder.repairs()[-2:] == ["update-addon", "untaint"]
    summary = result.stderr.partition("\nSummary\n")[2]
    assert result.text.count('{key = "dedicated"') == summary.count('{key = "dedicated"') == 1
    assert "repaired: add-on coredns in cluster main" in summary
    assert f"{len([x for x in folder.terraform.addresses() if not x.startswith('data.')])} added" in summary
    assert "Error:" not in result.output
    assert "DeleteAddon" not in [each.operation for each in folder.box.requests()]
    folder.assert_settled(*variables)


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


def test_declared_values_are_left_to_the_code_and_sensitive_ones_are_not_shown(cluster, tmp_path):
    cluster.box.configure(ignores_patched_health=True, stays_creating=True)
    own = '{ key = "pool", value = var.password }'
    values, began = f"configuration_values = jsonencode({{ tolerations = [{own}] }})", time.time()
    code = PROVIDER + 'variable "password" { sensitive = true }' + addon("metrics", "metrics-server", extra=values)
    folder = Folder(cluster.box, tmp_path, code)
    folder.env["TF_VAR_password"] = "hunter2"

    result = folder.run(*APPLY)

    assert result.returncode == 1
    assert 'configuration_values = jsonencode({ tolerations = [ {key = "dedicated"' in result.text
    assert "Terraform declares its configuration and would undo an update" in result.text
    assert "hunter2" not in result.output + (folder.state_home / "eksready/audit.jsonl").read_text()
    assert calls(cluster, "UpdateAddon", began) == []

    # EKS takes no update while it is CREATING, so the code's new values can only come with a new add-on.
    (tmp_path / "main.tf").write_text(code.replace(own, own + ', { key = "dedicated", operator = "Exists" }'))

    assert folder.run(*APPLY, "--allow=recreate-addon").returncode == 0
    assert [each.parameters["preserve"] for each in calls(cluster, "DeleteAddon", began)] == [True]
    folder.assert_settled()


def test_values_from_an_earlier_repair_are_not_taken_for_the_codes(cluster, tmp_path):
    settings = 'locals {\n values = null\n}\nvariable "role" { default = null }\n'
    extra = "configuration_values = local.values\n service_account_role_arn = var.role"
    folder = Folder(cluster.box, tmp_path, PROVIDER + settings + addon("metrics", "metrics-server", extra=extra))
    assert folder.run(*APPLY).returncode == 0
    # As after a repair for a taint that the nodes no longer have.
    cluster.update_addon("metrics-server", {"tolerations": [{"key": "earlier", "operator": "Exists"}]})
    cluster.box.configure(update_limit=2)
    cluster.kubectl("delete", "pods", "-n", "kube-system", "-l", "app.kubernetes.io/name=metrics-server")
    cluster.await_addon("metrics-server", "DEGRADED")

    untouched = folder.run(*APPLY)
    assert (untouched.returncode, "is DEGRADED, and the plan has no change for it" in untouched.text) == (0, True)

    assert folder.run(*APPLY, "-var=role=arn:aws:iam::123456789012:role/metrics").returncode == 0
    assert "dedicated" in cluster.addon("metrics-server")["configurationValues"]


def test_terraforms_options_reach_both_plans(cluster, tmp_path):
    cluster.box.configure(ignores_patched_health=True)
    variables = 'variable "env" { default = "dev" }\nvariable "token" { ephemeral = true }\n'
    folder = Folder(cluster.box, tmp_path, PROVIDER + variables + AFTER.replace("aws_eks_addon.metrics", "") % '"old"')
    folder.env |= {"TF_CLI_ARGS_apply": "-var 'env=prod one'", "TF_WORKSPACE": "blue"}
    first = folder.run(*APPLY, "--verbose", "-var=token=s3cret")
    assert (first.returncode, "s3cret" in first.output) == (0, False)
    (tmp_path / "values.tfvars").write_text('token = "s3cret"')
    output = 'output "env" { value = var.env }\n'
    (tmp_path / "main.tf").write_text(
        PROVIDER + variables + addon("metrics", "metrics-server") + AFTER % '"old"' + output
    )

    del folder.env["TF_IN_AUTOMATION"]

    result = folder.run(*APPLY, "--verbose", "-var-file", "values.tfvars", "-replace=terraform_data.after")

    assert result.returncode == 0
    assert "terraform_data.after: Creation complete" in result.stdout.partition("planning again")[2]
    assert 'env = "prod one"' in result.stdout
    assert "s3cret" not in result.output
    assert "To perform exactly these actions" not in result.output
    assert "2 added, 0 changed, 1 destroyed, in 2 passes" in result.stderr
    calls_and_decisions = (
        "aws  eks:UpdateAddon main metrics-server: 200",
        "kubernetes  PATCH /apis/apps/",
        "terraform  untaint",
        "metrics-server is stuck: EKS ignores its patch",
    )
    assert [each for each in calls_and_decisions if each not in result.stderr] == []
    assert "aws_eks_addon" in (tmp_path / "terraform.tfstate.d/blue/terraform.tfstate").read_text()


# tests/reconcile has both sides of each thing that AWS does not document. These two differ in what Terraform does.
def test_a_create_that_fails_by_itself_is_healed_and_kept(cluster, tmp_path):
    folder, began = Folder(cluster.box, tmp_path, PROVIDER + addon("metrics", "metrics-server")), time.time()
    cluster.box.configure(create_limit=1, throttle_rate=0.2)

    assert folder.run("apply", "-auto-approve", "--patience=20").returncode == 0

    cluster.box.configure(throttle_rate=0)
    assert "dedicated" in cluster.addon("metrics-server")["configurationValues"]
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    assert calls(cluster, "DeleteAddon", began) == []
    folder.assert_settled()


def test_otherwise_it_names_the_opt_in_that_works(cluster, tmp_path):
    folder, began = Folder(cluster.box, tmp_path, PROVIDER + addon("metrics", "metrics-server")), time.time()
    cluster.box.configure(ignores_patched_health=True, update_refused_in=["DEGRADED"])

    refused = folder.run(*APPLY)

    assert refused.returncode == 1
    assert "--allow recreate-addon" in refused.text
    assert (refused.text.count('{key = "dedicated"'), "repaired" in refused.text) == (1, False)
    assert time.time() - began < 300, "it does not sit out the ten-minute timeout"
    assert calls(cluster, "DeleteAddon", began) == []

    assert folder.run(*APPLY, "--allow", "recreate-addon").returncode == 0
    assert [each.parameters["preserve"] for each in calls(cluster, "DeleteAddon", began)] == [True]
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    folder.assert_settled()


def test_a_tainted_addon_that_moves_is_kept(cluster, tmp_path):
    folder, began = Folder(cluster.box, tmp_path, PROVIDER + addon("old", "coredns", timeout="3s")), time.time()
    assert "timeout while waiting" in folder.terraform.apply(check=False).text
    moved = "moved {\n from = aws_eks_addon.old\n to = aws_eks_addon.new\n}"
    (tmp_path / "main.tf").write_text(PROVIDER + addon("new", "coredns", timeout="3s") + moved)

    assert folder.run("apply", "-auto-approve", "--patience=4").returncode == 0

    assert (cluster.addon("coredns")["status"], calls(cluster, "DeleteAddon", began)) == ("ACTIVE", [])
    folder.assert_settled()
