"""Standard streams that cannot stop a command halfway.

A repair or an apply must reach its end even if the reader of its output has gone or the disk is full. So a failed
write is remembered rather than raised, and reported when the command is over.
"""

import errno
import io
import os
import sys
from typing import Any, TextIO

import click

from eksready.errors import InputError


class Output(io.FileIO):
    failure = ""
    """Why some of the output was lost."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = "it is closed" if error.errno == errno.EBADF else error.strerror or str(error)
            return len(data)


def protect() -> Output:
    """Replaces ``sys.stdout`` and ``sys.stderr``, and returns what lies under the first."""
    # A closed descriptor's number would go to the next file that is opened. This one reads nothing and fails writes.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.FileIO(0, closefd=False))
    output, errors = Output(1, "w", closefd=False), Output(2, "w", closefd=False)
    sys.stdout, sys.stderr = _text(output, sys.stdout), _text(errors, sys.stderr)
    return output


def answer_to(question: str) -> str:
    """Raises if any output has been lost: an answer is no consent to a plan or a question that the user never saw."""
    click.echo(question, nl=False)
    output = getattr(sys.stdout.buffer, "raw", None)
    if isinstance(output, Output) and output.failure:
        raise InputError("What you are asked to approve could not be shown, so nothing was changed.")
    try:
        return sys.stdin.readline().strip()
    except (OSError, UnicodeError) as error:
        raise InputError(f"The answer could not be read ({error}), so nothing was changed.") from None


def _text(output: Output, like: TextIO | None) -> TextIO:
    encoding = like.encoding if like else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(output), encoding, "backslashreplace", line_buffering=True)
