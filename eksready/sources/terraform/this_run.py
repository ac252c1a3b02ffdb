"""What the Terraform that runs a provisioner has been told to do."""

import os
from pathlib import Path

from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError, command_line


def program(pid_variable: str) -> Terraform:
    return Terraform.running(_pid(pid_variable))


def deletes(arn: str, pid_variable: str) -> bool:
    """Whether it surely deletes this resource of its state. Only a saved plan shows what a targeted run reaches."""
    words = command_line(_pid(pid_variable))[1:]
    command = next((each for each in words if not each.startswith("-")), "")
    options = Options.read(words, command)
    saved = [each for each in options.positional if each != command]
    if command != "apply" or not saved:
        return not options.is_targeted and (command == "destroy" or (command == "apply" and options.destroys))
    try:
        plan = program(pid_variable).show(Path(saved[-1]).absolute())
    except (OSError, TerraformError):
        # What Terraform says of a plan may quote it, and a step's output goes to CI logs.
        raise TerraformError("The saved plan cannot be read") from None
    changes = (each["change"] for each in plan.get("resource_changes") or ())
    return any("delete" in each["actions"] and (each.get("before") or {}).get("arn") == arn for each in changes)


def _pid(variable: str) -> int:
    pid = os.environ.get(variable, "")
    if not pid.isdecimal():
        raise TerraformError(f"{variable} does not name the Terraform that runs this step")
    return int(pid)
