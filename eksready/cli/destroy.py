import sys
from datetime import timedelta
from functools import partial

import click

from eksready.cli import _teardown, _terraform
from eksready.cli._access import access_from, access_options


@click.command(context_settings=_terraform.SETTINGS)
@access_options
@_teardown.timeout_option
@_teardown.dry_run_option
@_terraform.terraform_options("[-chdir=DIR] [TERRAFORM OPTIONS]")
def destroy(
    arguments: tuple[str, ...],
    program: str | None,
    profile: str,
    role_arn: tuple[str, ...],
    timeout: timedelta,
    dry_run: bool,
) -> None:
    """Run terraform destroy, and clear what would block it.

    It plans, shows what it will delete, and asks. Before Terraform starts, it does what `eksready teardown` does to
    each cluster that the plan deletes. While Terraform runs, it deletes the load balancers, instances, network
    interfaces and security groups that those clusters leave. It never deletes a volume itself.

    Terraform's own options, such as -var, -var-file, -target and -auto-approve, pass through.

    \b
    Example:
      eksready destroy -chdir=infra --dry-run
    """
    from eksready.clients.terraform.options import Options
    from eksready.clients.terraform.program import Terraform
    from eksready.clock import SystemClock
    from eksready.commands.teardown.destroy import Destroy
    from eksready.reports.console import Console

    options = Options.parse(arguments, "destroy")
    terraform, access = Terraform.find(options.folder, program), access_from(profile, role_arn)
    approve = partial(_terraform.approve, command="destroy", may_ask=options.may_ask)
    Destroy(terraform, options, access, timeout, SystemClock(), Console.on(sys.stdout)).run(approve, dry_run=dry_run)
