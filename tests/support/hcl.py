"""Hand-written Terraform in a temporary folder, and the commands that rescue it."""

import json
import subprocess
import textwrap

from tests.support.app import read_audit
from tests.support.terraform import Result, Terraform

PROVIDER = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.25.0" }
  }
}
provider "aws" {}
"""


def addon(label, name, cluster="main", timeout="10m", extra=""):
    """An add-on on a cluster made elsewhere."""
    return f"""
resource "aws_eks_addon" "{label}" {{
  cluster_name                = "{cluster}"
  addon_name                  = "{name}"
  resolve_conflicts_on_create = "OVERWRITE"
  timeouts {{ create = "{timeout}" }}
  {extra}
}}
"""


class Folder:
    def __init__(self, box, path, code, program="terraform"):
        self.box, self.path, self.state_home = box, path, path / "state"
        self.env = {**box.env, "XDG_STATE_HOME": str(self.state_home), "TF_IN_AUTOMATION": "1"}
        (path / "main.tf").write_text(textwrap.dedent(code))
        self.terraform = Terraform(path, self.env, program, provider_of=box)
        self.terraform.init()

    def start(self, *arguments, **options):
        """Starts eksready, with both of its outputs in one pipe. Its Terraform starts providers as a user's does."""
        options = {"stdin": subprocess.DEVNULL, "cwd": self.path, **options}
        command = ["eksready", *arguments]
        return subprocess.Popen(
            command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
        )

    def run(self, *arguments, answer="", cwd=None):
        """Runs eksready to its end. Its Terraform uses the sandbox's running provider."""
        command, env = ["eksready", *arguments], self.env | self.terraform.attaching()
        done = subprocess.run(command, cwd=cwd or self.path, env=env, input=answer, capture_output=True, text=True)
        print(done.stdout, done.stderr)
        assert "Traceback" not in done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    def repairs(self):
        return [each["repair"] for each in read_audit(self.state_home)]

    def assert_settled(self, *arguments):
        assert self.terraform.tainted() == []
        assert self.terraform.plan_is_empty(*arguments)


def findings(result):
    return {(each["rule"], each["subject"]): each for each in json.loads(result.stdout)["findings"]}


def read_until(process, words):
    for line in process.stdout:
        print(line, end="")
        if words in line:
            return
    raise AssertionError(f"it ended without saying {words!r}")
