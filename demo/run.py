"""`make demo`: `check` foretells a failure, plain Terraform has it, and the constructs deploy the same nodes."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from eksready_sandbox import SCENARIOS, Sandbox, Settings

ROOT = Path(__file__).resolve().parents[1]
SHORT_TIMEOUT = "20s"


def run(folder: Path, env: Mapping[str, str], *command: str, expect: int = 0) -> str:
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    output = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", done.stdout + done.stderr)
    if done.returncode != expect:
        sys.exit(f"{output}\nThe demo did not expect `{' '.join(command)}` to exit with {done.returncode}.")
    return output


def next_plan(folder: Path, env: Mapping[str, str]) -> str:
    output = run(folder, env, "terraform", "plan", "-no-color")
    return " ".join(re.findall(r"\S+ is tainted, so must be replaced|No changes\.", output)) or "has changes"


def without_eksready(box: Sandbox, folder: Path) -> None:
    print("1. eksready check on a plan of plain Terraform, before anything is applied")
    shutil.copy(ROOT / "demo/plain.tf", folder)
    env = box.env
    run(folder, env, "terraform", "init")
    run(folder, env, "terraform", "plan", "-out=tfplan")
    report = run(folder, env, "eksready", "check", "tfplan", expect=1)
    print(textwrap.indent(report, "   "))

    print(f"2. terraform apply all the same, with the add-on's 20-minute timeout shortened to {SHORT_TIMEOUT}")
    shortened = f"-var=create_timeout={SHORT_TIMEOUT}"
    output = run(folder, env, "terraform", "apply", "-auto-approve", "-no-color", shortened, expect=1)
    error = re.search(r"timeout while waiting for state[^)]*\)", " ".join(output.split()))
    print(f"   apply fails:  {error[0] if error else output}")
    print(f"   next plan:    {next_plan(folder, env)}\n")


def with_eksready(box: Sandbox, folder: Path) -> None:
    print("3. cdktf deploy of stacks/default.py, on the same nodes")
    for name in ("cdktf.json", "main.py"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "stacks", folder / "stacks")
    env, began = {**box.env, "XDG_STATE_HOME": str(folder)}, time.time()
    output = run(folder, env, "cdktf", "deploy", "--auto-approve")
    summary = re.search(r"Apply complete![^.]*\.", output)
    print(f"   apply ends:   {summary[0] if summary else 'without an error'}")
    print(f"   next plan:    {next_plan(folder / 'cdktf.out/stacks/eksready', env)}\n")

    print("4. What eksready did about it")
    creates = [each for each in box.requests() if each.time > began and each.service == "eks"]
    for request in (each for each in creates if each.operation in ("CreateAddon", "CreateNodegroup")):
        print(f"   {request.time - began:3.0f}s  {describe(box, request.parameters)}".rstrip())
    steps = len(re.findall(r"terraform_data\.\S+-(?:pre|watch|post)_.*Creation complete", output))
    print(f"   The guard checked nodes and health before, during and after each wave ({steps} steps).")


def describe(box: Sandbox, parameters: Mapping[str, Any]) -> str:
    if "nodegroupName" in parameters:
        taints = ", ".join(f"{each['key']}={each['value']}" for each in parameters["taints"])
        return f"{'nodes: ' + parameters['nodegroupName']:24}{'':8}tainted {taints}"
    name = parameters["addonName"]
    status = box.client("eks").describe_addon(clusterName=parameters["clusterName"], addonName=name)["addon"]["status"]
    given = [f"tolerates {each}" for each in tolerated(json.loads(parameters.get("configurationValues", "{}")))]
    given += ["own IAM role"] if parameters.get("podIdentityAssociations") else []
    return f"{name:24}{status:8}{'; '.join(given)}"


def tolerated(values: Mapping[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        if key == "tolerations":
            yield from (f"{each['key']}={each['value']}" for each in value if "value" in each)
        elif isinstance(value, dict):
            yield from tolerated(value)


def main() -> None:
    print("A cluster in which every node is tainted, on a local EKS. Nothing here touches AWS.\n")
    with Sandbox(Settings(ready_made=True, **SCENARIOS["tainted-nodes"])) as box:
        for part in (without_eksready, with_eksready):
            with tempfile.TemporaryDirectory(prefix="eksready-demo-") as folder:
                part(box, Path(folder))


if __name__ == "__main__":
    main()
