"""What teardown and destroy share."""

import sys
from datetime import timedelta

import click

from eksready.errors import InputError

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


def answer_to(question: str) -> str:
    click.echo(question, nl=False)
    require_shown()
    try:
        return sys.stdin.readline().strip()
    except (OSError, UnicodeError) as error:
        raise InputError(f"The answer could not be read ({error}), so nothing was deleted.") from None


def require_shown() -> None:
    """An answer is no consent to a list or a question that did not reach the user."""
    # A failed write does not raise. The file under standard output remembers it.
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    if getattr(raw, "failure", ""):
        raise InputError("What would be deleted could not be shown, so nothing was deleted.")
