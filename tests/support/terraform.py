"""Runs Terraform or OpenTofu in a folder."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eksready_sandbox import Sandbox
from tests.support import provider


@dataclass(frozen=True)
class Result:
    """How a command ended. `output` is standard output, then standard error."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def text(self) -> str:
        """The output on one line, since Terraform wraps its messages."""
        return " ".join(self.output.split())


@dataclass(frozen=True)
class Terraform:
    """`Terraform(folder, box.env)`, or with `program="tofu"`. A failure asserts, unless `check=False`."""

    folder: Path
    env: Mapping[str, str]
    program: str = "terraform"
    provider_of: Sandbox | None = None
    """A sandbox whose running AWS provider Terraform uses, which is quicker. `provider.shared` gives the limits."""

    def run(self, command: str, *arguments: str, check: bool = True) -> Result:
        attaching = {} if command == "init" else self.attaching()
        done = subprocess.run(
            [self.program, command, "-no-color", *arguments],
            cwd=self.folder,
            env={**self.env, **attaching, "TF_INPUT": "0", "TF_IN_AUTOMATION": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        result = Result(done.returncode, done.stdout, done.stderr)
        if result.returncode:
            print(result.output)  # For pytest to show if the test fails.
        assert not check or result.returncode == 0, f"{self.program} {command} failed:\n{result.output}"
        return result

    def attaching(self) -> Mapping[str, str]:
        """The variables that lead to the running provider. OpenTofu always starts its own."""
        shares = self.provider_of and self.program == "terraform"
        return provider.shared(self.provider_of, self.folder) if shares else {}

    def init(self) -> Result:
        return self.run("init")

    def apply(self, *arguments: str, check: bool = True) -> Result:
        return self.run("apply", "-auto-approve", *arguments, check=check)

    def destroy(self, *arguments: str, check: bool = True) -> Result:
        return self.run("destroy", "-auto-approve", *arguments, check=check)

    def plan_is_empty(self, *arguments: str) -> bool:
        """Whether nothing would change. A plan that is not empty is printed, for pytest to show."""
        result = self.run("plan", "-detailed-exitcode", *arguments, check=False)
        assert result.returncode in (0, 2), f"{self.program} plan failed:\n{result.output}"
        return result.returncode == 0

    def addresses(self) -> list[str]:
        """The address of every managed resource in the state."""
        return sorted(self._instances())

    def tainted(self) -> list[str]:
        """The addresses that are tainted."""
        return sorted(address for address, each in self._instances().items() if each.get("status") == "tainted")

    def _instances(self) -> dict[str, Any]:
        # `state pull` works with any backend and, unlike `show`, does not start the provider.
        pulled = subprocess.run(
            [self.program, "state", "pull"], cwd=self.folder, env=self.env, capture_output=True, text=True, check=True
        )
        instances = {}
        for resource in json.loads(pulled.stdout.strip() or "{}").get("resources", []):
            address = ".".join(filter(None, [resource.get("module"), resource["type"], resource["name"]]))
            for instance in resource["instances"] if resource["mode"] == "managed" else []:
                index = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
                instances[address + index] = instance
        return instances
