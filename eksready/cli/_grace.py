"""The ``--grace`` option."""

from datetime import timedelta

import click

from eksready.model.grace import parse_grace
from eksready.model.start_up import DEFAULT_GRACE, GRACE_VARIABLE


def _parsed(_context: click.Context, _parameter: click.Parameter, text: str) -> timedelta:
    try:
        return parse_grace(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


grace_option = click.option(
    "--grace",
    type=str,
    default=int(DEFAULT_GRACE.total_seconds()),
    envvar=GRACE_VARIABLE,
    show_default=True,
    show_envvar=True,
    callback=_parsed,
    metavar="SECONDS",
    help="How long a node may take to start before it counts as stuck.",
)
