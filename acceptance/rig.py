"""A run's cluster, and the programs with which a scenario acts on it."""

import json
import sys
import time
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from acceptance.interrupts import Interrupts
from acceptance.kubectl import Kubectl
from acceptance.output import say
from acceptance.programs import Programs, Result
from acceptance.run import Run
from acceptance.shape import Fault
from acceptance.verdicts import expect
from eksready.clients.aws import Aws, asking
from eksready.model.access import AwsAccess

T = TypeVar("T")
Finding = dict[str, Any]

# The cloud controller's retries, and EKS's reports of health, can each be a quarter of an hour apart.
_PATIENCE = 20 * 60


class Rig:
    def __init__(self, run: Run, interrupts: Interrupts) -> None:
        self.run, self.interrupts = run, interrupts
        self.aws = Aws(AwsAccess(run.region))
        self.programs = Programs(run, interrupts)
        self.kubectl = Kubectl(run, self.aws, self.programs)
        self._began = time.monotonic()

    def note(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        say(f"  {minutes:3}:{seconds:02}  {text}")

    def wait_for(self, what: str, probe: Callable[[], T]) -> T:
        self.note(f"waiting for {what}")
        value = self.interrupts.poll(probe, _PATIENCE)
        expect(value, f"waited {_PATIENCE // 60} minutes in vain for {what}")
        return value

    def prepare(self) -> None:
        """Synthesizes in a process of its own, since Ctrl-C would end the Node.js behind CDKTF."""
        self.note("synthesizing the stack, and installing its provider")
        self.programs.run(sys.executable, "-m", "acceptance.stack", str(self.run.folder))
        self.programs.run(*self.programs.terraform("init"))

    def deploy(self, faults: Collection[Fault] = ()) -> Result:
        options = [f"-var={each}=true" for each in sorted(faults)]
        self.note(" ".join(["terraform apply", *options]))
        return self.programs.attempt(*self.programs.terraform("apply", "-auto-approve", *options))

    def destroy(self) -> None:
        self.note("eksready destroy")
        with self.interrupts.deferred():
            self.programs.run("eksready", "destroy", f"-chdir={self.run.stack}", "-auto-approve", "-no-color")

    def findings(self, command: str, *options: str) -> list[Finding]:
        """The errors that `eksready doctor` or `eksready heal` reports, the first cause first."""
        report = self.run.folder / "report.json"
        report.unlink(missing_ok=True)
        result = self.programs.attempt("eksready", command, self.run.name, f"--output=json={report}", *options)
        expect(result.status in (0, 1) and report.exists(), f"eksready {command} exited with {result.status}")
        return [each for each in json.loads(report.read_text())["findings"] if each["severity"] == "error"]

    def addons(self) -> dict[str, str]:
        """The status of each."""
        eks, cluster = self.aws.eks, self.run.name
        with asking():
            names = eks.get_paginator("list_addons").paginate(clusterName=cluster).search("addons")
            return {x: eks.describe_addon(clusterName=cluster, addonName=x)["addon"]["status"] for x in names}

    def tainted(self) -> set[str]:
        """The types of the AWS resources that Terraform would replace. A guard step that stopped is meant to rerun."""
        tainted = {kind for kind, instance in self.run.resources() if instance.get("status") == "tainted"}
        return tainted - {"terraform_data"}
