"""The options that heal, recover and apply share."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import click

from eksready.cli._access import access_from, access_options

if TYPE_CHECKING:
    from eksready.commands.repair_options import RepairOptions

F = TypeVar("F", bound=Callable[..., Any])

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the repairs and make none.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask. Only a terminal is asked.")


class _RepairName(click.Choice[str]):
    """The names come from the repairs themselves, which are loaded only when they are needed."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from eksready.repairs import registry

        return tuple(registry.declared())


def repair_options(command: F) -> F:
    names = _RepairName()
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


def repairs_from(
    *,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    patience: int,
    profile: str,
    role_arn: tuple[str, ...],
    region: str = "",
    dry_run: bool = False,
    terraform_may_wait: bool = False,
) -> RepairOptions:
    """Progress goes to standard error, which leaves standard output to the report."""
    from eksready.commands.repair_options import RepairOptions
    from eksready.repairs import registry
    from eksready.reports.console import Console

    try:
        allowed = registry.allowed(allow, deny, terraform_may_wait=terraform_may_wait)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    console = Console.on(sys.stderr)
    click.get_current_context().call_on_close(console.end_waits)
    return RepairOptions(console, access_from(profile, role_arn, region), allowed, dry_run, timedelta(seconds=patience))


def confirmation(options: RepairOptions, yes: bool) -> Callable[[str], None] | None:
    """Shows what will change, and raises unless the answer is yes. None where no one is to be asked."""

    def confirm(changes: str) -> None:
        options.console.write(changes)
        click.confirm("Go on?", abort=True, err=True)

    return confirm if not yes and not options.dry_run and sys.stdin.isatty() else None
