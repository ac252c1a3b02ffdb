"""The step that our own stacks run first in a destroy. EKS protects only the cluster, which Terraform deletes last."""

from eksready.clock import SystemClock
from eksready.commands.teardown.target import Target
from eksready.errors import EksreadyError
from eksready.model.guard_input import GuardInput
from eksready.reports.console import Console


def run(given: GuardInput, console: Console, enforcing: bool) -> None:
    """Fails only when EKS says that the cluster is protected, so that a doubt never makes a stack undeletable."""
    name = given.cluster_name
    try:
        description = Target.open(name, given.access, SystemClock(), given.cluster_arn).describe()
    except EksreadyError as error:
        console.say(f"The deletion protection of {name} is not checked: {error}")
        return
    if description is None:
        console.say(f"{name} no longer exists, so there is nothing to protect")
    elif description.get("deletionProtection"):
        raise EksreadyError(
            f"{given.cluster_arn} has deletion protection. Nothing of the cluster has been deleted: its nodes and "
            "add-ons still run. If it is meant to go, deploy with deletion_protection=False first, and destroy again."
        )
    else:
        console.say(f"{name} has no deletion protection")
