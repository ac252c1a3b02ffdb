"""What to tell a user who stops a teardown with Ctrl-C or a signal."""

from collections.abc import Iterator
from contextlib import contextmanager

from eksready.errors import StoppedError

NOTHING_YET = "Nothing was deleted."
PARTLY = "What was deleted is in the audit log. Run the same command to go on."


@contextmanager
def if_interrupted(state: str) -> Iterator[None]:
    """``state`` says how things stand if the block does not finish."""
    try:
        yield
    except KeyboardInterrupt:
        raise StoppedError(state) from None
