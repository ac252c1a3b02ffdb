"""`python -m bench [NAME]...`"""

import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from bench import causes, check, facts, fleet, guard_cost, large_cluster, source, start_up, synth
from bench.figure import HEADER, Figure

BENCHMARKS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "synth": synth.measure,
    "causes": causes.measure,
    "guard": guard_cost.measure,
    "check": check.measure,
    "source": source.measure,
    "start-up": start_up.measure,
    "facts": facts.measure,
    "doctor": large_cluster.measure,
    "fleet": fleet.measure,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Print each figure beside its baseline, as a Markdown table. A missed target is reported, and is no failure."""
    click.echo(
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}\n"
    )
    click.echo(HEADER)
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="eksready-bench-") as folder:
            for figure in BENCHMARKS[name](Path(folder)):
                click.echo(figure.row())


if __name__ == "__main__":
    main()
