"""The detached process that follows a wave while Terraform waits. It ends when post asks it to, or Terraform does."""

import os
from contextlib import suppress
from datetime import timedelta

from eksready.clock import Clock, SystemClock
from eksready.commands.guard.command import MODE_VARIABLE
from eksready.commands.guard.watch_files import Status, TerraformProcess, WatchFiles
from eksready.errors import EksreadyError
from eksready.model.guard_input import GuardInput
from eksready.reconcile.beside_terraform import may_be_done_soon
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.reconcile.terraform_wait import Stage, most_pressing
from eksready.reports import verbose
from eksready.reports.console import Console
from eksready.sources import guard_input

_TICK = timedelta(seconds=0.05)
# The deploy goes on only once a look has seen the wave done, and the provider's own first looks are as close.
_SOON = timedelta(seconds=0.25)


def main() -> None:
    wave, terraform = guard_input.from_environment(), TerraformProcess()
    files = WatchFiles(wave, terraform)
    console = Console(files.write)
    console.history = files.history()
    if os.environ.get(verbose.VARIABLE) == "1":
        verbose.start()
    try:
        live = LiveCluster.of(wave, console, SystemClock(), enforcing=os.environ.get(MODE_VARIABLE) != "warn")
        _watch(live, wave, terraform, files)
    except (EksreadyError, OSError) as error:
        with suppress(OSError):  # On a full disk there is nowhere to say it. The watch step notices the silence.
            console.say(str(error))


def _watch(live: LiveCluster, wave: GuardInput, terraform: TerraformProcess, files: WatchFiles) -> None:
    clock, has_failed = live.connection.clock, False
    driver = live.driver(Goal.TERRAFORM_DONE, wave.addons, terraform_started=terraform.started, releases=wave.releases)

    def release_patches() -> None:
        """For an apply that never reaches post, so that the next one does not conflict with a patch."""
        if driver.memory.attempts.made:
            for addon in live.read(wave.addons).addons:
                if wave.guarded(addon.name):
                    live.release(addon)

    def wait(duration: timedelta) -> bool:
        is_soon = may_be_done_soon(driver.memory, driver.policy, clock.now())
        return _wait(clock, terraform, files, _SOON if is_soon else duration)

    # No outage ends it, since Terraform goes on waiting.
    for _ in driver.decisions(rides_out=timedelta.max, wait=wait):
        stages = {driver.memory.of(each.addon.name).wait.stage for each in wave.addons}
        stages |= {driver.memory.of_release(each.release.id).wait.stage for each in wave.releases}
        # An add-on that is absent may never be created, since it follows the one that has failed.
        had_failed, has_failed = has_failed, Stage.FAILED in stages and Stage.BUSY not in stages
        if has_failed and not had_failed:
            with suppress(EksreadyError):  # It is tried again when Terraform has ended.
                release_patches()
            live.console.summarize(finished=False)
        files.hand_on(live.console.history)
        files.publish(Status(most_pressing(stages), driver.looked_at))
    if not terraform.is_running():
        release_patches()


def _wait(clock: Clock, terraform: TerraformProcess, files: WatchFiles, duration: timedelta) -> bool:
    until = clock.now() + duration
    while (goes_on := terraform.is_running() and not files.stop_requested()) and clock.now() < until:
        clock.sleep(_TICK)
    return goes_on
