"""The steps' side of the detached watcher: starting it, showing what it says, and stopping it.

Terraform runs the watch node beside an add-on only when it has a slot to spare, and with ``-parallelism=1`` it never
does. So the watching is done by a detached process, and the watch node only relays that process's output.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from datetime import timedelta

from eksready.clock import Clock
from eksready.commands.guard.command import TERRAFORM_PID_VARIABLE
from eksready.commands.guard.watch_files import TerraformProcess, WatchFiles
from eksready.errors import EksreadyError
from eksready.reconcile.terraform_wait import Stage
from eksready.reports.history import History

_TICK = timedelta(seconds=0.05)
_SILENCE = timedelta(minutes=3)
# How long to hold one of Terraform's slots in case it is about to start on an add-on.
_LINGER = {Stage.ABSENT: timedelta(seconds=15), Stage.IDLE: timedelta(seconds=3)}
# Nothing in the cluster shows an upgrade until the provider has fetched and rendered the chart.
_TIME_TO_FETCH_A_CHART = timedelta(seconds=8)
_WATCHER = """
from eksready.garbage import loading_modules
with loading_modules():
    from eksready.commands.guard.watcher import main
main()
"""


def start_watcher(files: WatchFiles, terraform: TerraformProcess) -> None:
    with files.claim() as lock:
        if lock is None:
            return
        files.prune_others()
        # Terraform waits for a provisioner's pipes to close, so the watcher must not hold them.
        with files.log.open("ab") as log:
            subprocess.Popen(
                [sys.executable, "-P", "-c", _WATCHER],
                env={**os.environ, TERRAFORM_PID_VARIABLE: str(terraform.pid)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(lock,),
                start_new_session=True,
            )


def follow(files: WatchFiles, clock: Clock, write: Callable[[str], None], *, has_releases: bool = False) -> None:
    """Returns when Terraform is not waiting on the wave.

    It raises if Terraform has given up on anything. That taints this node too, so that the next apply is watched.
    """
    started = last_busy = last_heard = clock.now()
    while True:
        alive, status = files.has_watcher(), files.status()
        if lines := files.unread():
            write(lines)
        if status and status.as_of >= started:
            last_heard = status.as_of
            if status.stage is Stage.FAILED:
                what = "An add-on or a release did not come up" if has_releases else "An add-on did not become ACTIVE"
                raise EksreadyError(f"{what}. The cause and the way out are above.")
            if status.stage is Stage.BUSY:
                last_busy = status.as_of
            elif status.stage is Stage.IDLE and has_releases and status.as_of - started < _TIME_TO_FETCH_A_CHART:
                pass
            elif status.as_of - last_busy >= _LINGER.get(status.stage, timedelta()):
                if status.stage is Stage.ABSENT:
                    write(f"Terraform has not started on all of the wave yet. Watching goes on, in {files.log}")
                return
        if not alive or clock.now() - last_heard > _SILENCE:
            write("The watcher has stopped reporting. The post step will still check the wave.")
            return
        clock.sleep(_TICK)


def await_watcher(files: WatchFiles, clock: Clock, write: Callable[[str], None]) -> History:
    """It has been asked to stop. Returns what it did, for the wave's summary."""
    deadline = clock.now() + timedelta(minutes=1)
    while files.has_watcher() and clock.now() < deadline:
        clock.sleep(_TICK)
    if lines := files.unread():
        write(lines)
    history = files.history()
    files.remove()
    return history
