"""The ``--format`` and ``--output`` options, for every command that prints a report."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from eksready.errors import InputError
from eksready.model.findings import Report
from eksready.reports.wrapping import width_of

if TYPE_CHECKING:
    from eksready.reports.mermaid import Graph

FORMATS = ("text", "json", "markdown", "sarif", "junit")

Outputs = Sequence[tuple[str, Path]]
_Command = TypeVar("_Command", bound=Callable[..., Any])


def report_options(command: _Command) -> _Command:
    """Adds the parameters ``format`` and ``outputs``, to be handed to ``emit``."""
    command = click.option(
        "--output",
        "outputs",
        metavar="FORMAT=FILE",
        multiple=True,
        callback=_outputs,
        help="Also write the report to a file, such as sarif=eksready.sarif. May be repeated.",
    )(command)
    return click.option(
        "--format", type=click.Choice(FORMATS), default="text", show_default=True, help="What goes to standard output."
    )(command)


def _outputs(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> Outputs:
    pairs = [value.partition("=")[::2] for value in values]
    if not all(format in FORMATS and path for format, path in pairs):
        raise click.BadParameter(f"write FORMAT=FILE, where FORMAT is one of {', '.join(FORMATS)}")
    return [(format, Path(path)) for format, path in pairs]


def emit(
    report: Report,
    format: str,
    outputs: Outputs = (),
    *,
    graphs: "Sequence[Graph]" = (),
    scope: str = "",
    places: Mapping[str, Sequence[Path]] | None = None,
) -> int:
    """Prints and writes the report, and returns the exit status.

    ``graphs`` are for Markdown, ``scope`` says what was looked at, and ``places`` are for SARIF's ``locator``.
    Raises InputError for a destination that cannot be written, once the others have their report.
    """

    def render(format: str, colour: bool = False, width: int = 0) -> str:
        # Each renderer is imported only if it is asked for.
        if format == "json":
            from eksready.reports import json_report

            return json_report.render(report)
        if format == "markdown":
            from eksready.reports import markdown

            return markdown.render(report, graphs, scope)
        if format == "sarif":
            from eksready.reports import locations, sarif

            return sarif.render(report, locations.locator(places) if places else None)
        if format == "junit":
            from eksready.reports import junit

            return junit.render(report)
        from eksready.reports import terminal

        return terminal.render(report, scope, colour=colour, width=width)

    failures = []
    for other, path in outputs:
        from eksready.text_files import write_atomically

        try:
            write_atomically(path, render(other) + "\n")
        except InputError as error:
            failures.append(str(error))
    text = render(format, sys.stdout.isatty() and not os.environ.get("NO_COLOR"), width_of(sys.stdout))
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))
    if failures:
        raise InputError("\n".join(failures))
    return 1 if report.failures else 0


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether it is a regular file that one of the others is too."""
    for other in others:
        with suppress(OSError):
            if path.is_file() and path.samefile(other):
                return True
    return False
