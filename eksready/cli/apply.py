from functools import partial
from typing import Any

import click

from eksready.cli import _repairs, _terraform


@click.command(context_settings=_terraform.SETTINGS)
@_repairs.repair_options
@_terraform.terraform_options("[-chdir=DIR] [TERRAFORM OPTIONS] [PLAN]")
def apply(arguments: tuple[str, ...], program: str | None, **settings: Any) -> None:
    """Apply any Terraform, and see its add-ons through.

    It plans, reviews the plan, asks, and applies with the watcher beside Terraform. An error that no repair addresses
    stops it first. When an add-on cannot finish, it interrupts Terraform once nothing else is running, heals and
    untaints the add-on, and goes on within the approved plan. Terraform's own options, such as -var, -var-file,
    -target and -auto-approve, pass through.

    \b
    Examples:
      eksready apply -chdir=infra -var-file=prod.tfvars
      eksready apply -chdir=infra saved.tfplan
    """
    from eksready.clients.terraform.options import Options
    from eksready.clients.terraform.program import Terraform
    from eksready.commands.apply.passes import Apply

    options, repairs = Options.parse(arguments), _repairs.repairs_from(**settings)
    terraform = Terraform.find(options.folder, program)
    approve = partial(_terraform.approve, command="apply", may_ask=options.may_ask)
    Apply(repairs, terraform, options, click.echo, approve).run()
