from functools import partial
from typing import Any

import click

from eksready.cli import _repairs, _terraform


@click.command(context_settings=_terraform.SETTINGS)
@_repairs.repair_options()
@_terraform.terraform_options("[-chdir=DIR] [TERRAFORM OPTIONS] [PLAN]")
def apply(arguments: tuple[str, ...], program: str | None, **settings: Any) -> None:
    """Run terraform apply, and repair add-ons that get stuck.

    It plans, checks the plan, asks, and watches the cluster while Terraform applies. It stops before applying a plan
    with an error that it cannot repair. When an add-on cannot finish, it interrupts Terraform once nothing else is
    running, repairs and untaints the add-on, and goes on within the approved plan. For a node group or a Helm release
    that is stuck, it names the cause.

    Terraform's own options, such as -var, -var-file, -target and -auto-approve, pass through. PLAN is a saved plan.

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
