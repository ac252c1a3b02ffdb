"""The options that heal, recover and apply share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

import click

from eksready.cli._access import access_from, access_options
from eksready.model.policy import REPAIRS, RepairPolicy
from eksready.model.wording import printable

if TYPE_CHECKING:
    from eksready.reconcile.options import Rescue

F = TypeVar("F", bound=Callable[..., Any])

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the repairs and make none.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask. Only a terminal is asked.")


def repair_options(command: F) -> F:
    names = click.Choice(sorted(REPAIRS))
    for option in (
        access_options,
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
    from eksready.reconcile.options import Rescue
    from eksready.reports.console import Console

    try:
        RepairPolicy.of(allow, deny)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    console = Console(lambda text: click.echo(text, err=True))
    return Rescue(console, access_from(profile, role_arn, region), allow, deny, dry_run, timedelta(seconds=patience))


def confirmation(yes: bool) -> Callable[[str], None]:
    def confirm(question: str) -> None:
        if not yes and sys.stdin.isatty():
            click.confirm(printable(question), abort=True, err=True)

    return confirm
