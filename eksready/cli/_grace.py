"""The ``--grace`` option."""

from datetime import timedelta

import click

from eksready.model.start_up import DEFAULT_GRACE, GRACE_VARIABLE, LONGEST_GRACE

grace_option = click.option(
    "--grace",
    type=click.IntRange(1, int(LONGEST_GRACE.total_seconds())),
    default=int(DEFAULT_GRACE.total_seconds()),
    envvar=GRACE_VARIABLE,
    show_default=True,
    show_envvar=True,
    callback=lambda _context, _parameter, seconds: timedelta(seconds=seconds),
    metavar="SECONDS",
    help="How long a node may take to start before it counts as stuck.",
)
