"""One ``terraform apply``, with the watcher beside it."""

import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO

from eksready.errors import EksreadyError, UnreachableError
from eksready.guard.context import poll_interval
from eksready.guard.watcher import Watcher
from eksready.model.cluster import Dialect
from eksready.reports.text import printable
from eksready.rescue.options import Rescue
from eksready.rescue.planned import Planned
from eksready.terraform.events import Progress
from eksready.terraform.program import Terraform, catching_interrupts
from eksready.terraform.state import ClusterRef

_TICK = timedelta(seconds=0.2)
# Terraform starts whatever it can at once, so after this long with no change, nothing else can start.
_QUIET = timedelta(seconds=5)


@dataclass(frozen=True)
class Ending:
    status: int
    progress: Progress
    stopped_by_user: bool
    stuck: frozenset[str]
    """The add-ons for whose sake we interrupted it."""


@dataclass
class Supervisor:
    rescue: Rescue
    terraform: Terraform
    planned: Planned
    write: Callable[[str], None]
    _progress: Progress = field(default_factory=Progress)
    _watchers: dict[ClusterRef, Watcher] = field(default_factory=dict)
    _watched: dict[str, Watcher | None] = field(default_factory=dict)
    _process: "subprocess.Popen[bytes] | None" = None
    """Until it has had its interrupt."""
    _stopped_by_user: bool = False

    def apply(self, plan: Path, options: Sequence[str]) -> Ending:
        with (
            tempfile.NamedTemporaryFile(prefix="eksready-apply-") as sink,
            Path(sink.name).open("rb") as output,
            # From the handler itself, since a call to AWS can keep the loop below busy for minutes.
            catching_interrupts(self._on_signal),
        ):
            process = self._process = self.terraform.start("apply", "-json", *options, str(plan), output=sink)
            try:
                return self._follow_to_the_end(process, output)
            finally:
                # Whatever has gone wrong with us, Terraform gets to finish and save its state.
                process.wait()

    def _on_signal(self, _number: int) -> None:
        self._stopped_by_user = True
        self._interrupt()

    def _interrupt(self) -> None:
        """Once only: a second interrupt makes Terraform exit without saving its state."""
        process, self._process = self._process, None
        if process:
            process.send_signal(signal.SIGINT)

    def _follow_to_the_end(self, process: "subprocess.Popen[bytes]", output: IO[bytes]) -> Ending:
        clock, stuck, seen = self.rescue.clock, frozenset[str](), 0
        started = next_poll = quiet_since = clock.now()
        while True:
            status = process.poll()
            if self._stopped_by_user:
                self.rescue.console.say("eksready: interrupted. Waiting for Terraform to stop and save its state.")
            for line in self._progress.read(output):
                self.write(printable(line))
            if status is not None:
                return Ending(status, self._progress, self._stopped_by_user, stuck)
            now = clock.now()
            if self._progress.changes != seen:
                seen, quiet_since = self._progress.changes, now
            if self._stopped_by_user:
                self._interrupt()  # In case the signal came before Terraform had started.
            # Terraform's output has just been read, so what is running is as fresh as it can be.
            elif not stuck and now - quiet_since >= _QUIET and (stuck := self._only_stuck()):
                self._interrupt()
                why = f"{', '.join(sorted(stuck))} cannot finish, and nothing else is running"
                self.write(printable(f"eksready: {why}. Stopping Terraform to heal."))
            elif not stuck and now >= next_poll:
                self._watch(started)
                next_poll = clock.now() + poll_interval(started, now)
                continue
            clock.sleep(_TICK)

    def _watch(self, started: datetime) -> None:
        for address, action in self._progress.running.items():
            if address in self.planned.addons and action != "delete" and address not in self._watched:
                self._follow(address, started)
        for watcher in {self._watched.get(address) for address in self._progress.running}:
            try:
                if watcher:
                    watcher.poll()
            except EksreadyError as error:
                self.rescue.console.say(f"eksready cannot watch just now: {error}")

    def _follow(self, address: str, started: datetime) -> None:
        addon = self.planned.addons[address]
        cluster = addon.cluster(self._progress.completed)
        try:
            if cluster is None:
                raise EksreadyError("the plan does not show which cluster it is for")
            if cluster not in self._watchers:
                self._watchers[cluster] = Watcher(self.rescue.open(cluster, Dialect.HCL, addon.access), started)
        except EksreadyError as error:
            self.rescue.console.say(f"eksready cannot watch {address}: {error}")
            if not (isinstance(error, UnreachableError) and error.transient):
                self._watched[address] = None
            return
        self._watchers[cluster].follow(addon.guarded)
        self._watched[address] = self._watchers[cluster]

    def _only_stuck(self) -> frozenset[str]:
        """All that is running, if all of it is stuck add-ons. An interrupt taints every create in flight."""
        running = frozenset(self._progress.running) - self.planned.watch_nodes
        for address in running:
            watcher = self._watched.get(address)
            if not watcher or not watcher.is_stuck(
                self.planned.addons[address].guarded.addon.name, self.rescue.patience
            ):
                return frozenset()
        return running
