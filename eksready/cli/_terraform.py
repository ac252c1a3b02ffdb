"""What the commands that run Terraform share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from eksready.cli._streams import answer_to
from eksready.errors import EksreadyError, InputError

_Command = TypeVar("_Command", bound=Callable[..., Any])

SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""Lets Terraform's single-dash options through. With ``-h``, click would find it inside ``-chdir``."""


def terraform_options(usage: str) -> Callable[[_Command], _Command]:
    """Adds the parameters ``program`` and ``arguments``, which are Terraform's own."""
    program = click.option("--program", metavar="NAME", help="terraform or tofu. Default: what the folder uses.")
    arguments = click.argument(
        "arguments",
        nargs=-1,
        type=click.UNPROCESSED,
        metavar=usage,
        callback=_unless_help,
        shell_complete=click.Path().shell_complete,
    )
    return lambda command: program(arguments(command))


def _unless_help(context: click.Context, _parameter: click.Parameter, arguments: tuple[str, ...]) -> tuple[str, ...]:
    if "-h" in arguments or "-help" in arguments:
        click.echo(context.get_help())
        context.exit()
    return arguments


def approve(question: str, *, command: str, may_ask: bool) -> None:
    """Asks as Terraform does, and raises unless the answer is yes."""
    if not may_ask:
        saved = ", or give a saved plan" if command == "apply" else ""
        raise InputError(f"With -input=false there is no one to ask. Add -auto-approve{saved}.")
    warning = "There is no undo. " if command == "destroy" else ""
    if answer_to(f"\n{question}\n  {warning}Only 'yes' will be accepted to approve.\n\n  Enter a value: ") != "yes":
        raise EksreadyError(f"{command.capitalize()} cancelled.")
