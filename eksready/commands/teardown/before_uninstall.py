"""The steps that our own stacks run in a destroy while the controllers that they installed still run.

Terraform also destroys their nodes when it is told to destroy only a controller, or to replace them. The cluster then
goes on serving, so a step deletes nothing unless this run deletes the cluster too.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from eksready.clients.terraform.program import TerraformError
from eksready.clock import SystemClock
from eksready.commands.guard.command import TERRAFORM_PID_VARIABLE
from eksready.commands.teardown.interruption import PARTLY, if_interrupted
from eksready.commands.teardown.removal import describe
from eksready.commands.teardown.sequence import NODES, PUBLISHED, Step, Teardown, has_work, obstacles
from eksready.commands.teardown.target import Target
from eksready.model.guard_input import GuardInput
from eksready.reports.console import Console
from eksready.sources.terraform import this_run

_PATIENCE = timedelta(minutes=10)


@if_interrupted(PARTLY)
def _clear(steps: Sequence[Step], given: GuardInput, console: Console, enforcing: bool) -> None:
    target = Target.open(given.cluster_name, given.access, SystemClock(), given.cluster_arn)
    teardown = Teardown(target, console, _PATIENCE, steps=steps)
    found = teardown.find_inside()
    if not has_work(found):
        return
    try:
        if not this_run.deletes(given.cluster_arn, TERRAFORM_PID_VARIABLE):
            console.say(f"This run may leave {target.name} in place, so nothing in it is deleted")
            return
    except TerraformError as error:
        console.say(f"{error}, so nothing in {target.name} is deleted")
        return
    if not enforcing:
        for each in found:
            console.say(describe(each))
    else:
        teardown.go_on_despite(obstacles(teardown.clear_inside()))


unpublish = partial(_clear, PUBLISHED)
drain = partial(_clear, NODES)
