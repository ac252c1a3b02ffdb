"""A CDKTF app in a temporary folder, deployed to a sandbox."""

import contextlib
import json
import os
import re
import runpy
import shutil
import subprocess
import textwrap
from pathlib import Path

import psutil
import pytest

from eksready_sandbox import programs_path
from tests.sandbox.driver import SUBNETS, eventually
from tests.support.terraform import Result, Terraform

ROOT = Path(__file__).parents[2]
CORE = ("coredns", "eks-pod-identity-agent", "kube-proxy", "vpc-cni")

_MAIN = """\
from datetime import timedelta

from eksready_cdktf import *

from cdktf import App, LocalBackend, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider

# This path and the state's are the defaults in full, since a test's own Node.js process is in another folder.
app = App(outdir={outdir!r})
stack = TerraformStack(app, "eksready")
AwsProvider(stack, "aws", region="us-east-1", **{provider!r})
default_vpc = ExistingVpc(private_subnet_ids={subnets!r})
private_vpc = ExistingVpc(private_subnet_ids={private!r})


def seconds(**values):
    return Timeouts(**{{name: timedelta(seconds=value) for name, value in values.items()}})

{body}
if not stack.node.try_find_child("backend"):
    LocalBackend(stack, path={state!r})
app.synth()
"""


def plain(output):
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output)


def read_audit(state_home):
    """The repairs that were made."""
    path = Path(state_home, "eksready", "audit.jsonl")
    entries = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
    return [entry for entry in entries if entry["outcome"] == "done"]


def assert_nothing_lingers(state_home):
    def ours():
        processes = psutil.process_iter(["environ", "status"])
        return [
            each
            for each in processes
            if (each.info["environ"] or {}).get("XDG_STATE_HOME") == str(state_home) and each.info["status"] != "zombie"
        ]

    eventually(lambda: not ours(), timeout=60)


class App:
    def __init__(self, box, folder, body=None, provider=None):
        """Without a body, it is the project's own app."""
        self.box, self.folder, self.state_home = box, folder, folder / "state"
        self.env = {**box.env, "XDG_STATE_HOME": str(self.state_home)}
        self._provider, self._has_body = provider or {}, False
        shutil.copy(ROOT / "cdktf.json", folder)
        if body is None:
            shutil.copy(ROOT / "main.py", folder)
            shutil.copytree(ROOT / "stacks", folder / "stacks")
            self.env["CHART_REPOSITORY"] = str(ROOT / "tests/charts")
        else:
            self.write(body)

    def write(self, body):
        # The default VPC's, in the first two zones. EKS refuses one of the others.
        filters = {"default-for-az": ["true"], "availability-zone": ["us-east-1a", "us-east-1b"]}
        found = self.box.client("ec2").describe_subnets(Filters=[{"Name": k, "Values": v} for k, v in filters.items()])
        subnets = sorted(each["SubnetId"] for each in found["Subnets"])
        paths = {"outdir": str(self.folder / "cdktf.out"), "state": str(self.folder / "terraform.eksready.tfstate")}
        text = _MAIN.format(
            body=textwrap.dedent(body), subnets=subnets, private=SUBNETS, provider=self._provider, **paths
        )
        (self.folder / "main.py").write_text(text)
        self._has_body = True

    def run(self, *command, check=True, **env):
        done = subprocess.run(
            command, cwd=self.folder, env=self.env | env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        result = Result(done.returncode, plain(done.stdout), plain(done.stderr))
        print(result.output)
        assert not check or result.returncode == 0, f"{' '.join(command)} failed"
        return result

    def deploy(self, check=True, **env):
        return self.run("cdktf", "deploy", "--auto-approve", check=check, **env)

    def destroy(self):
        return self.run("cdktf", "destroy", "--auto-approve")

    def synth(self, program="terraform", **env):
        """Synthesizes and initializes, for a test that runs Terraform itself."""
        if self._has_body:
            # In this process, which loads jsii once.
            with contextlib.chdir(self.folder), pytest.MonkeyPatch.context() as patch:
                patch.setenv("PATH", programs_path(), prepend=os.pathsep)
                runpy.run_path("main.py")
        else:
            self.run("python", "main.py")
        terraform = self.terraform(program, **env)
        terraform.init()
        return terraform

    def terraform(self, program="terraform", **env):
        return Terraform(self.folder / "cdktf.out/stacks/eksready", self.env | env, program, provider_of=self.box)

    def statuses(self, cluster):
        eks = self.box.client("eks")
        names = eks.list_addons(clusterName=cluster)["addons"]
        return {name: eks.describe_addon(clusterName=cluster, addonName=name)["addon"]["status"] for name in names}

    def calls(self, *operations):
        return [each for each in self.box.requests() if each.operation in operations]

    def repairs(self):
        return read_audit(self.state_home)

    def assert_settled(self, cluster, addons, program="terraform"):
        """Every add-on is ACTIVE, nothing is tainted or still running, and the next plan is empty."""
        assert self.statuses(cluster) == dict.fromkeys(addons, "ACTIVE")
        assert self.terraform(program).tainted() == []
        assert self.terraform(program).plan_is_empty()
        assert_nothing_lingers(self.state_home)
