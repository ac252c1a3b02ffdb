"""The sweep that our own stacks run at destroy time, between the cluster's deletion and the subnets'."""

from datetime import timedelta
from functools import partial
from itertools import chain

from eksready.clients.aws import asking
from eksready.clients.terraform.program import TerraformError
from eksready.clock import SystemClock
from eksready.commands.guard.command import TERRAFORM_PID_VARIABLE
from eksready.commands.teardown import guardduty, log_group, outside, volumes
from eksready.commands.teardown.interruption import PARTLY, if_interrupted
from eksready.commands.teardown.removal import Found, describe
from eksready.commands.teardown.remover import Remover
from eksready.commands.teardown.sequence import obstacles
from eksready.commands.teardown.target import Target
from eksready.model.guard_input import GuardInput
from eksready.reports.console import Console
from eksready.sources.terraform import state

# As long as Terraform retries a subnet. A security group can go only after an instance or a load balancer's interfaces.
_PATIENCE = timedelta(minutes=20)


@if_interrupted(PARTLY)
def run(given: GuardInput, console: Console, enforcing: bool) -> None:
    """Terraform also runs this when the node is replaced. No one was asked, so it waits for the cluster to be gone."""
    target = Target.open(given.cluster_name, given.access, SystemClock(), given.cluster_arn)
    if target.describe() is not None:
        console.say(f"{target.name} still exists, so nothing is swept")
        return
    try:
        if given.subnets:
            _sweep(target, given, console, enforcing)
    finally:
        for each in log_group.named(target):
            console.say(describe(each))


def _sweep(target: Target, given: GuardInput, console: Console, enforcing: bool) -> None:
    with asking():
        subnets = target.aws.ec2.describe_subnets(Filters=[{"Name": "subnet-id", "Values": list(given.subnets)}])
    target.vpc = next((each["VpcId"] for each in subnets["Subnets"]), "")
    target.spared = _managed(console)
    find = partial(_leftovers, target)
    left: list[Found] = [*Remover(target, console).clear(find, _PATIENCE)] if enforcing else find()
    # A spec does not say whether the VPC goes too, so what GuardDuty made is only named.
    for each in chain(left, guardduty.named(target), volumes.find(target, ask_kubernetes=False)):
        console.say(describe(each))
    if obstacles(left):
        console.leave(
            f"What is kept may block the deletion of {target.vpc}. Clear the cause, and run `{target.command}`"
        )


def _leftovers(target: Target) -> list[Found]:
    """A new cluster can take the name during the wait, and what carries the name is then that one's."""
    found = outside.leftovers(target)
    target.require_gone()
    return found


def _managed(console: Console) -> frozenset[str]:
    """People give a load balancer of their own a controller's tags, so that the controller takes it over."""
    try:
        return state.of_this_run(TERRAFORM_PID_VARIABLE).identifiers
    except TerraformError as error:
        console.say(f"{error}, so the sweep goes by tags alone")
        return frozenset()
