"""`eksready recover`, the morning after a plain apply."""

import json
import time

import pytest

from tests.support.app import App
from tests.support.hcl import PROVIDER, Folder, addon, findings

MODULE = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
resource "aws_eks_addon" "this" {
  for_each                    = { "dns $${x}" = "coredns", metrics = "metrics-server" }
  cluster_name                = "main"
  addon_name                  = each.value
  resolve_conflicts_on_create = "OVERWRITE"
  timeouts { create = "5s" }
}
"""
S3 = """
terraform {
  backend "s3" {
    bucket         = "states"
    key            = "main"
    use_lockfile   = true
    use_path_style = true
  }
}
module "addons" { source = "./addons" }
"""


@pytest.mark.main_scenario
def test_in_a_module_with_state_in_s3(cluster, tmp_path):
    s3, began = cluster.box.client("s3"), time.time()
    s3.create_bucket(Bucket="states")
    (tmp_path / "addons").mkdir()
    (tmp_path / "addons/main.tf").write_text(MODULE)
    folder = Folder(cluster.box, tmp_path, PROVIDER + S3)
    assert "timeout while waiting" in folder.terraform.apply(check=False).text
    assert len(folder.terraform.tainted()) == 2
    for name in ("coredns", "metrics-server"):
        cluster.await_addon(name, "DEGRADED")

    dry = folder.run("recover", "--dry-run")
    assert (dry.returncode, "would repair  update-addon" in dry.stderr, folder.repairs()) == (1, True, [])

    lock = {"ID": "someone-else", "Operation": "OperationTypeApply", "Created": "2026-01-01T00:00:00Z"}
    s3.put_object(Bucket="states", Key="main.tflock", Body=json.dumps(lock))
    locked = folder.run("recover")
    assert (locked.returncode, "state lock" in locked.text, folder.repairs()) == (1, True, [])
    assert folder.run("recover", "-dry-run").returncode == 2

    s3.delete_object(Bucket="states", Key="main.tflock")
    assert folder.run("recover").returncode == 0

    assert sorted(folder.repairs()) == ["untaint", "untaint", "update-addon", "update-addon"]
    assert [cluster.addon(name)["status"] for name in ("coredns", "metrics-server")] == ["ACTIVE", "ACTIVE"]
    assert not [each for each in cluster.box.requests() if each.operation == "DeleteAddon" and each.time > began]
    assert [each.name for each in folder.state_home.rglob("*") if each.is_file()] == ["audit.jsonl"]
    folder.assert_settled()


def test_the_import_block_for_an_add_on_that_is_not_in_the_state(cluster, tmp_path):
    tolerations = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
    cluster.add_addon("metrics-server", tolerations)
    code = PROVIDER + addon("agent", "eks-pod-identity-agent") + addon("metrics", "metrics-server")
    folder = Folder(cluster.box, tmp_path, code)
    assert "Addon already exists" in folder.terraform.apply(check=False).text

    again = folder.run("apply", "-auto-approve")
    assert (again.returncode, "0 added, 0 changed, 0 destroyed" in again.stderr) == (1, True)

    result = folder.run("recover", "--format=json")

    assert result.returncode == 1
    block = findings(result)["addon-not-in-state", "aws_eks_addon.metrics"]["fix"].partition("\n")[2]
    (tmp_path / "import.tf").write_text(block)
    folder.terraform.apply()
    folder.assert_settled()


def test_it_keeps_to_terraforms_account(cluster, tmp_path):
    folder = Folder(cluster.box, tmp_path, PROVIDER + addon("metrics", "metrics-server", timeout="3s"))
    folder.terraform.apply(check=False)
    state = json.loads((tmp_path / "terraform.tfstate").read_text())
    state["resources"][0]["instances"][0]["attributes"]["arn"] = "arn:aws:eks:us-east-1:999999999999:addon/main/x/y"
    (tmp_path / "terraform.tfstate").write_text(json.dumps(state))

    result = folder.run("recover")

    assert (result.returncode, "account 999999999999" in result.text, folder.repairs()) == (2, True, [])


def test_in_a_cdktf_project(cluster, tmp_path):
    body = 'Cluster.from_name(stack, "old", name="main", timeouts=seconds(create=5, repair=2, health_lag=2))'
    app = App(cluster.box, tmp_path, body + '.add_addon("metrics-server")')
    app.synth(EKSREADY_GUARD="off").apply(check=False)
    assert len(app.terraform().tainted()) == 1

    app.run("eksready", "recover")

    assert (app.terraform().tainted(), app.statuses("main")) == ([], {"metrics-server": "ACTIVE"})
