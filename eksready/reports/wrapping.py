"""Fits prose to a terminal's width. Code is never wrapped, since it has to paste as it is printed."""

import os
import re
import textwrap
from typing import TextIO

_CODE_SPAN = re.compile(r"`[^`]*`")
_GLUE = "\0"  # Text has been through ``printable``, so it has none of its own.
_NARROWEST = 40

CODE_INDENT = "    "
"""In a message of several lines, a line that begins so is code."""


def width_of(stream: TextIO) -> int:
    """The columns of a terminal. It is 0 for a pipe or a file, whose lines stay whole so that grep finds them."""
    return max(os.get_terminal_size(stream.fileno()).columns or 80, _NARROWEST) if stream.isatty() else 0


def wrap(line: str, width: int, hang: str = "  ") -> str:
    """Breaks between words, and never inside a `code span`. Further lines are indented by ``hang`` more."""
    if not width or len(line) <= width:
        return line
    indent = line[: len(line) - len(line.lstrip(" "))]
    glued = _CODE_SPAN.sub(lambda span: span[0].replace(" ", _GLUE), line)
    lines = textwrap.wrap(glued, width, subsequent_indent=indent + hang, break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines).replace(_GLUE, " ")


def wrap_message(lines: list[str], width: int) -> str:
    """The lines of a message, with those that are not code wrapped."""
    return "\n".join(each if each.startswith(CODE_INDENT) else wrap(each, width) for each in lines)
