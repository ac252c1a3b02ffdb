"""The ``eksready`` command.

Each public module here holds the subcommand of its name. ``--help`` imports them all, so they import botocore and the
like only inside their functions.
"""

import atexit
import gc
import importlib
import pkgutil
import sys
from typing import Any, NoReturn

import click

from eksready.cli import _streams, _verbose
from eksready.errors import EksreadyError, InputError, StoppedError
from eksready.interrupts import catching_interrupts, unwind
from eksready.model.wording import printable
from eksready.reports.wrapping import width_of, wrap_message

_COMMANDS = {
    **{each.name: f"{__name__}.{each.name}" for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"},
    "sandbox": "eksready_sandbox.cli",
}


_NO_MEMORY = "There is not enough memory. Raise this process's limit (ulimit -v, or the container's)."
# How the loader and the threading module say it.
_ALSO_NO_MEMORY = ("failed to map segment", "can't start new thread")


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """Runs as a process of its own, which owns its signals and its standard streams."""
        output = _streams.protect()
        atexit.register(gc.freeze)  # Collecting garbage on the way out takes a tenth of a short run.
        try:
            with catching_interrupts(unwind):
                super().__call__(*args, **kwargs)
        except SystemExit as ending:
            sys.stdout.flush()
            if not output.failure:
                raise
            click.echo(f"eksready: Standard output could not be written: {output.failure}.", err=True)
            sys.exit(ending.code or InputError.exit_status)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        command: click.Command | None = getattr(importlib.import_module(module), cmd_name) if module else None
        if command:
            for each in command.commands.values() if isinstance(command, click.Group) else [command]:
                each.params += [] if _verbose.OPTION in each.params else [_verbose.OPTION]
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # JSON has no cycles, and Python's default spends two fifths of a large diagnosis looking for some.
        gc.set_threshold(100_000)
        try:
            return super().invoke(ctx)
        except EksreadyError as error:
            _fail(error)
        except KeyboardInterrupt:
            _fail(StoppedError())
        except MemoryError:
            _fail(EksreadyError(_NO_MEMORY))
        except (ImportError, RuntimeError) as error:
            if not any(words in str(error) for words in _ALSO_NO_MEMORY):
                raise
            _fail(EksreadyError(_NO_MEMORY))
        except OSError as error:
            _fail(EksreadyError(f"{error.filename}: {error.strerror}." if error.filename else f"{error}."))


def _fail(error: EksreadyError) -> NoReturn:
    lines = f"eksready: {error}".split("\n")
    click.echo(wrap_message([*map(printable, lines)], width_of(sys.stderr)), err=True)
    sys.exit(error.exit_status)


@click.group(cls=_Commands, params=[_verbose.OPTION], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="eksready")
def main() -> None:
    """Amazon EKS clusters whose add-ons come up the first time.

    Start with check, on a Terraform plan, or with doctor, on a running cluster. Neither changes anything.

    Exit status: 0, no errors; 1, errors found or left; 2, bad usage or input; 3, AWS or the cluster could not be asked;
    130, interrupted.

    \b
    Examples:
      eksready check plan.json
      eksready doctor prod --region eu-west-1
      eksready apply -chdir=infra
    """
