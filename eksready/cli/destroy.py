import sys
from datetime import timedelta

import click

from eksready.cli import _rescue
from eksready.cli.teardown import teardown_options
from eksready.errors import EksreadyError, InputError
from eksready.model.access import AssumedRole, AwsAccess


@click.command(context_settings=_rescue.TERRAFORM_STYLE)
@teardown_options
@_rescue.program_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-chdir=DIR] [TERRAFORM OPTIONS]")
def destroy(
    arguments: tuple[str, ...],
    program: str | None,
    profile: str,
    role_arn: tuple[str, ...],
    timeout: int,
    dry_run: bool,
) -> None:
    """Destroy any Terraform, with a teardown of each cluster that it deletes.

    It plans, shows the teardown, asks, clears each cluster while its controllers run, and sweeps up beside Terraform.
    Terraform's own options, such as -var, -var-file, -target and -auto-approve, pass through.
    """
    from eksready.clock import SystemClock
    from eksready.teardown.destroy import Destroy
    from eksready.terraform.options import Options
    from eksready.terraform.program import Terraform

    options = Options.parse(arguments, "destroy")

    def approve(question: str) -> None:
        if not options.may_ask:
            raise InputError("With -input=false there is no one to ask. Add -auto-approve.")
        click.echo(f"\n{question}\n  There is no undo. Only 'yes' will be accepted.\n\n  Enter a value: ", nl=False)
        if sys.stdin.readline().strip() != "yes":
            raise EksreadyError("Destroy cancelled.")

    terraform, access = (
        Terraform.find(options.folder, program),
        AwsAccess("", profile, tuple(map(AssumedRole, role_arn))),
    )
    Destroy(terraform, options, access, timedelta(seconds=timeout), SystemClock(), click.echo).run(
        approve, dry_run=dry_run
    )
