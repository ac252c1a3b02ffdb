"""The ``eksready`` command.

Each public module here holds the subcommand of its name. ``--help`` imports them all, so they import boto3 and the
like only inside their functions.
"""

import gc
import importlib
import pkgutil
from typing import Any

import click

from eksready.errors import EksreadyError
from eksready.reports.text import printable

_COMMANDS = {
    **{each.name: f"{__name__}.{each.name}" for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"},
    "sandbox": "eksready_sandbox.cli",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        return getattr(importlib.import_module(module), cmd_name) if module else None

    def invoke(self, ctx: click.Context) -> Any:
        # JSON has no cycles, and Python's default spends two fifths of a large diagnosis looking for some.
        gc.set_threshold(100_000)
        try:
            return super().invoke(ctx)
        except EksreadyError as error:
            click.echo("eksready: " + "\n".join(map(printable, str(error).split("\n"))), err=True)
            ctx.exit(error.exit_status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="eksready")
def main() -> None:
    """Amazon EKS clusters whose add-ons come up the first time.

    Exit status: 0, no errors; 1, errors found or left; 2, bad usage or input; 3, AWS or the cluster could not be asked.
    """
