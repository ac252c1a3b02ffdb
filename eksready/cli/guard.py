import importlib
import sys
from functools import partial

import click

from eksready.commands.guard.command import CLUSTER_STEPS, STEPS

# Imported only when asked for, since the watch step has no use for boto3.
_MODULES = {
    "upgrade": "eksready.commands.guard.upgrade",
    "rollout": "eksready.commands.guard.rollout",
    "access": "eksready.commands.guard.access",
    "protect": "eksready.commands.teardown.protection",
    "sweep": "eksready.commands.teardown.provisioner",
}


@click.command()
@click.argument("step", type=click.Choice((*STEPS, *CLUSTER_STEPS)))
def guard(step: str) -> None:
    """Run a guard step, as the Terraform graph does.

    The step reads its input from EKSREADY_GUARD_SPEC. With EKSREADY_GUARD=warn it only reports, and with
    EKSREADY_GUARD=off it does nothing.

    \b
    Example:
      eksready guard pre
    """
    from eksready.commands.guard import steps
    from eksready.reports.console import Console

    perform = partial(steps.around_wave, step) if step in STEPS else importlib.import_module(_MODULES[step]).run
    steps.run(perform, Console.on(sys.stdout), step)
