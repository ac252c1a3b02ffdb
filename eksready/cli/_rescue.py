"""The options that heal, recover and apply share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

import click

from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.policy import REPAIRS, RepairPolicy
from eksready.reports.text import printable

if TYPE_CHECKING:
    from eksready.rescue.options import Rescue

F = TypeVar("F", bound=Callable[..., Any])

TERRAFORM_STYLE = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""Lets Terraform's single-dash options through. With ``-h``, click would find it inside ``-chdir``."""

program_option = click.option("--program", metavar="NAME", help="terraform or tofu. Default: what the folder uses.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the repairs and make none.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask. Only a terminal is asked.")


def repair_options(command: F) -> F:
    names = click.Choice(sorted(REPAIRS))
    for option in (
        click.option("--role-arn", multiple=True, metavar="ARN", help="A role to assume. Several make a chain."),
        click.option("--profile", default="", metavar="NAME", help="The AWS profile."),
        click.option(
            "--patience",
            type=click.IntRange(1, 86400),
            default=60,
            show_default=True,
            metavar="SECONDS",
            help="How long EKS may ignore a patch before the next step.",
        ),
        click.option("--deny", multiple=True, type=names, metavar="REPAIR", help="Forbid a repair."),
        click.option("--allow", multiple=True, type=names, help="Allow an opt-in repair."),
    ):
        command = option(command)
    return command


def rescue_from(
    *,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    patience: int,
    profile: str,
    role_arn: tuple[str, ...],
    region: str = "",
    dry_run: bool = False,
) -> Rescue:
    """Progress goes to standard error, which leaves standard output to the report."""
    from eksready.guard.console import Console
    from eksready.rescue.options import Rescue

    try:
        RepairPolicy.of(allow, deny)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    access = AwsAccess(region, profile, tuple(map(AssumedRole, role_arn)))
    console = Console(lambda text: click.echo(text, err=True))
    return Rescue(console, access, allow, deny, dry_run, timedelta(seconds=patience))


def confirmation(yes: bool) -> Callable[[str], None]:
    def confirm(question: str) -> None:
        if not yes and sys.stdin.isatty():
            click.confirm(printable(question), abort=True, err=True)

    return confirm
