"""The options that heal, recover and apply share."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

from eksready.cli._access import access_from, access_options

if TYPE_CHECKING:
    from eksready.commands.repair_options import RepairOptions

F = TypeVar("F", bound=Callable[..., Any])

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the repairs and make none.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask first. Without a terminal, it never asks.")


class _RepairName(click.Choice[str]):
    """The names come from the repairs themselves, which are loaded only when they are needed."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from eksready.repairs import registry

        return tuple(registry.declared())


class _RepairSwitch(click.Option):
    """``--allow`` or ``--deny``. Its help lists the repairs that it would change."""

    def __init__(self, declarations: Sequence[str], *, terraform_may_wait: bool, **settings: Any) -> None:
        super().__init__(declarations, multiple=True, type=_RepairName(), metavar="REPAIR", **settings)
        self._terraform_may_wait = terraform_may_wait

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from eksready.repairs import registry

        usual = registry.allowed(terraform_may_wait=self._terraform_may_wait)
        names = sorted(usual if self.name == "deny" else registry.declared().keys() - usual)
        # click would break a name at its hyphen. After \b it leaves the lines as they are.
        lines = textwrap.fill(", ".join(names), 45, break_on_hyphens=False)
        return f"--{self.name} {self.metavar}", f"\b\n{self.help}\n{lines}"


def repair_options(*, terraform_may_wait: bool = False) -> Callable[[F], F]:
    """Adds the parameters for ``repairs_from``, which takes the same argument."""
    switch = partial(click.option, cls=_RepairSwitch, terraform_may_wait=terraform_may_wait)
    allow = switch("--allow", help="Allow one of these repairs. May be repeated.")
    deny = switch("--deny", help="Forbid one of these. They are on by default.")
    patience = click.option(
        "--patience",
        type=click.IntRange(1, 86400),
        default=60,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for EKS to notice a repair before trying the next.",
    )
    return lambda command: allow(deny(patience(access_options(command))))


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
