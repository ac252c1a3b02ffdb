"""One ``terraform apply`` of a saved plan, with time for the caller to work beside it."""

import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import IO

from eksready.clients.terraform.events import Progress
from eksready.clients.terraform.program import Terraform
from eksready.clock import Clock
from eksready.errors import StoppedError
from eksready.interrupts import catching_interrupts
from eksready.model.wording import printable

_TICK = timedelta(seconds=0.2)
_RELEASE = re.compile(r"(?:^|\.)helm_release\.")


@dataclass
class _Interrupt:
    """Sent once only: a second makes Terraform exit without saving its state."""

    process: "subprocess.Popen[bytes] | None" = None
    """Until it has had its interrupt."""
    by_user: bool = False

    def send(self) -> None:
        process, self.process = self.process, None
        if process:
            process.send_signal(signal.SIGINT)

    def on_signal(self, _number: int) -> None:
        # From the handler itself, since a call to AWS can keep the caller busy for minutes.
        self.by_user = True
        self.send()


@dataclass
class RunningApply:
    """A Terraform process that is applying a plan."""

    _process: "subprocess.Popen[bytes]"
    _interrupt: _Interrupt
    _output: IO[bytes]
    _write: Callable[[str], None]
    _clock: Clock
    progress: Progress = field(default_factory=Progress)
    status: int = 0
    """Terraform's exit status, once it has ended."""

    def goes_on(self) -> bool:
        """Waits a moment, and takes in Terraform's output. After the user's interrupt it waits for the end."""
        running = self._advance()
        if self._interrupt.by_user:
            self.interrupt()  # In case the signal came before Terraform had started.
            self._write("eksready: interrupted. Waiting for Terraform to stop and save its state.")
            if any(map(_RELEASE.search, self.progress.running)):
                self._write("eksready: Helm waits out its timeout first. Killing it would leave the release locked.")
            while running:
                running = self._advance()
        return running

    def wait(self, duration: timedelta) -> bool:
        """Follows Terraform for that long. Returns whether it still runs."""
        until = self._clock.now() + duration
        while running := self.goes_on():
            if self._clock.now() >= until:
                break
        return running

    def interrupt(self) -> None:
        self._interrupt.send()

    def _advance(self) -> bool:
        self._clock.sleep(_TICK)
        status = self._process.poll()
        for line in self.progress.read(self._output):
            self._write(printable(line))
        self.status = status or 0
        return status is None


@contextmanager
def applying(
    terraform: Terraform,
    plan: Path,
    options: Sequence[str],
    write: Callable[[str], None],
    clock: Clock,
    progress: Progress | None = None,
) -> Iterator[RunningApply]:
    """The caller loops while the run ``goes_on``. Raises StoppedError at the end if the user interrupted it."""
    interrupt = _Interrupt()
    with (
        _nameless_file() as (sink, output),
        catching_interrupts(interrupt.on_signal),
        # Leaving this block waits, so whatever goes wrong with us, Terraform finishes and saves its state.
        terraform.start("apply", "-json", *options, str(plan), output=sink) as process,
    ):
        interrupt.process = process
        run = RunningApply(process, interrupt, output, write, clock, progress or Progress())
        try:
            yield run
        except Exception:
            # An interrupt would taint every create in flight, so Terraform goes on as it would by itself.
            write("eksready: stopped working beside Terraform, and will say why when Terraform ends.")
            while run.goes_on():
                pass
            raise
    if interrupt.by_user:
        raise StoppedError("Terraform has stopped and saved its state; run the same command to go on.")


@contextmanager
def _nameless_file() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Its writer and its reader. Terraform's output can hold secrets, and this leaves none behind even after a kill."""
    with tempfile.NamedTemporaryFile(prefix="eksready-apply-", delete=False) as sink:
        path = Path(sink.name)
        with path.open("rb") as output:
            path.unlink()
            yield sink, output
