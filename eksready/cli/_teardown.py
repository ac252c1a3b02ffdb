"""What teardown and destroy share."""

from datetime import timedelta

import click

dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would be deleted, and delete nothing.")
timeout_option = click.option(
    "--timeout",
    type=click.IntRange(1, 86400),
    default=600,
    show_default=True,
    callback=lambda _context, _parameter, seconds: timedelta(seconds=seconds),
    metavar="SECONDS",
    help="How long each step may wait for a controller or for AWS.",
)
