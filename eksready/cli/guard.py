import pkgutil
import sys
from functools import partial

import click

from eksready.commands.guard.command import CLUSTER_STEPS, RELEASE_STEPS, STEPS
from eksready.garbage import loading_modules

# Imported only when asked for, since the watch step has no use for botocore.
_FUNCTIONS = {
    "upgrade": "eksready.commands.guard.upgrade:run",
    "rollout": "eksready.commands.guard.rollout:run",
    "access": "eksready.commands.guard.access:run",
    "protect": "eksready.commands.teardown.protection:run",
    "unpublish": "eksready.commands.teardown.before_uninstall:unpublish",
    "drain": "eksready.commands.teardown.before_uninstall:drain",
    "sweep": "eksready.commands.teardown.provisioner:run",
    "claim": "eksready.commands.guard.ownership:claim",
    "uninstalled": "eksready.commands.guard.ownership:uninstalled",
}


@click.command()
@click.argument("step", type=click.Choice((*STEPS, *CLUSTER_STEPS, *RELEASE_STEPS)), metavar="STEP")
def guard(step: str) -> None:
    """Run a step of the guard. Terraform calls this.

    The constructs and the guard module put these steps into the Terraform graph, so you do not run them yourself. A
    step reads its input from EKSREADY_GUARD_SPEC. With EKSREADY_GUARD=warn it only reports, and with EKSREADY_GUARD=off
    it does nothing.

    \b
    STEP is one of:
      pre, watch, post    before, during and after add-ons or a release
      upgrade, rollout    before the control plane or a node group changes
      access              before the administrators' access entries are made
      claim, uninstalled  before a release's first install, and after its last
                          uninstall
      protect, unpublish, drain, sweep
                          in a destroy

    \b
    Example:
      eksready guard pre
    """
    with loading_modules():
        from eksready.commands.guard import steps
        from eksready.reports.console import Console

        perform = partial(steps.around_wave, step) if step in STEPS else pkgutil.resolve_name(_FUNCTIONS[step])
    steps.run(perform, Console.on(sys.stdout), step)
