"""Times whole commands, as a user would run them."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EKSREADY = str(Path(sys.executable).with_name("eksready"))

# A child's peak memory starts at its parent's, so the parent is this small program rather than the benchmark.
_MEASURE = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - began, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=file)
"""
_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """Peak resident memory."""
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    env: Mapping[str, str] | None = None
    folder: Path | None = None
    statuses: tuple[int, ...] = (0,)
    """Any other exit status ends the benchmark, since the time of a failure says nothing."""

    def run(self) -> Cost:
        with tempfile.TemporaryDirectory() as scratch:
            usage, out, err = (Path(scratch, name) for name in ("usage", "out", "err"))
            with out.open("wb") as stdout, err.open("wb") as stderr:
                subprocess.run(
                    [sys.executable, "-S", "-c", _MEASURE, usage, *self.words],
                    cwd=self.folder,
                    env=os.environ if self.env is None else self.env,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    check=True,
                )
            seconds, memory, status = usage.read_text().split()
            cost = Cost(float(seconds), int(memory) * _BYTES_PER_UNIT / 1e6, out.read_text(), err.read_text())
        said = cost.stdout[-3000:] + cost.stderr[-3000:]
        require(int(status) in self.statuses, f"{' '.join(map(str, self.words))} exited with {status}:\n{said}")
        return cost


def medians(*commands: Command, runs: int) -> list[Cost]:
    """After one run to warm the caches, the commands take turns, so that a busy moment slows them all."""
    rounds = [[command.run() for command in commands] for _ in range(runs + 1)][1:]
    return [
        Cost(
            statistics.median(each.seconds for each in costs),
            statistics.median(each.megabytes for each in costs),
            costs[-1].stdout,
            costs[-1].stderr,
        )
        for costs in zip(*rounds, strict=True)
    ]


def require(condition: object, complaint: str) -> None:
    """For what must be true if a figure is to mean what it says."""
    if not condition:
        raise SystemExit(f"The benchmark is not valid: {complaint}")
