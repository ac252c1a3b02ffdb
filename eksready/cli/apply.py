import sys
from typing import Any

import click

from eksready.cli import _rescue
from eksready.errors import EksreadyError, InputError


@click.command(context_settings=_rescue.TERRAFORM_STYLE)
@_rescue.repair_options
@_rescue.program_option
@click.argument(
    "arguments",
    nargs=-1,
    type=click.UNPROCESSED,
    metavar="[-chdir=DIR] [TERRAFORM OPTIONS] [PLAN]",
    shell_complete=click.Path().shell_complete,
)
def apply(arguments: tuple[str, ...], program: str | None, **settings: Any) -> None:
    """Apply any Terraform, and see its add-ons through.

    It plans, reviews the plan, asks, and applies with the watcher beside Terraform. When an add-on cannot finish, it
    interrupts Terraform once nothing else is running, heals and untaints the add-on, and goes on within the approved
    plan. Terraform's own options, such as -var, -var-file, -target and -auto-approve, pass through.
    """
    from eksready.rescue.apply import Apply
    from eksready.terraform.options import Options
    from eksready.terraform.program import Terraform

    options, rescue = Options.parse(arguments), _rescue.rescue_from(**settings)
    terraform = Terraform.find(options.folder, program)

    def approve(question: str) -> None:
        if not options.may_ask:
            raise InputError("With -input=false there is no one to ask. Add -auto-approve, or give a saved plan.")
        click.echo(f"\n{question}\n  Only 'yes' will be accepted to approve.\n\n  Enter a value: ", nl=False)
        if sys.stdin.readline().strip() != "yes":
            raise EksreadyError("Apply cancelled.")

    Apply(rescue, terraform, options, click.echo, approve).run()
