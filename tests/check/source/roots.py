"""Terraform roots for tests of the code beside a plan. Real Terraform plans them."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

from tests.check.builders import run
from tests.support.hcl import PROVIDER
from tests.support.terraform import Terraform

MODULE = Path(__file__).with_name("eks")
TAINTED = 'groups = { apps = { taints = { dedicated = "apps" } } }'
CNI = "vpc-cni = { before_compute = true }"
AGENT = "eks-pod-identity-agent = { before_compute = true }"
ROLE = """
resource "aws_iam_role" "ebs" {
  assume_role_policy = jsonencode({
    Statement = { Effect = "Allow", Principal = { Service = "pods.eks.amazonaws.com" }, Action = "sts:*" }
  })
  managed_policy_arns = ["arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"]
}
"""


def call(*lines, source="../eks"):
    inputs = "".join(f"  {each}\n" for each in lines)
    return f'module "eks" {{\n  source = "{source}"\n  name = "NAME"\n{inputs}}}\n'


def addons(*entries):
    return "addons = {\n" + "".join(f"    {each}\n" for each in entries) + "  }"


def write(folder, files):
    shutil.copytree(MODULE, folder / "eks")
    for name, text in {"provider.tf": PROVIDER, **files}.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(text.encode())


def plan(box, folder):
    terraform = Terraform(folder, box.env, provider_of=box)
    terraform.init()
    terraform.run("plan", "-out=tfplan")
    (folder / "plan.json").write_text(terraform.run("show", "-json", "tfplan").stdout)
    return terraform


def check(folder, *arguments):
    with chdir(folder):
        return json.loads(run("check", *(arguments or ["plan.json"]), "--format=json").stdout)


def loud(report):
    return [each for each in report["findings"] if each["severity"] != "note"]


def unused(report):
    return [each["reason"] for each in report["not_checked"] if each["rule"] == "source"]


def paste(folder, findings):
    """Makes each edit as a person would, from the lines of the printed fix."""
    for edit in sorted((x for each in findings for x in each.get("edits", ())), key=lambda each: -each["line"]):
        path = folder / edit["path"]
        lines = path.read_text().splitlines() if path.exists() else []
        lines[edit["line"] - 1 : edit["line"] - 1 + edit["replaces"]] = edit["text"].split("\n")
        path.write_text("\n".join(lines) + "\n")
