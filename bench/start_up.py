"""How soon the command answers."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.figure import Figure, ratio
from bench.timing import EKSREADY, ROOT, Command, medians

_HEAVY = ("boto3", "botocore", "jsii")
_COMMANDS = {
    "`eksready --help`": Command([EKSREADY, "--help"]),
    "`check` of a small plan": Command(
        [EKSREADY, "check", ROOT / "tests/check/plans/every-node-tainted.json"], statuses=(1,)
    ),
}


def measure(_folder: Path) -> Iterator[Figure]:
    baseline, *costs = medians(Command([sys.executable, "-c", "import boto3"]), *_COMMANDS.values(), runs=21)
    for (name, command), cost in zip(_COMMANDS.items(), costs, strict=True):
        yield ratio(f"{name}, against `import boto3`", baseline.seconds, cost.seconds, 0.8)
        loaded = sorted(_packages_loaded(command).intersection(_HEAVY))
        yield Figure(f"{name}: boto3 or jsii loaded", "", ", ".join(loaded) or "neither", "", "neither", not loaded)


def _packages_loaded(command: Command) -> set[str]:
    log = replace(command, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).run().stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
