"""The ``--verbose`` option, which every command takes."""

import os

import click

VARIABLE = "EKSREADY_VERBOSE"


def _turn_on(_context: click.Context, _parameter: click.Parameter, verbose: bool) -> None:
    if verbose:
        from eksready.reports import verbose as log

        log.start()
        # For the guard's steps under a Terraform that this command runs, and for the detached watcher.
        os.environ[VARIABLE] = "1"


OPTION = click.Option(
    ["--verbose"],
    is_flag=True,
    envvar=VARIABLE,
    expose_value=False,
    callback=_turn_on,
    help="Show each call and each decision, on standard error.",
)
