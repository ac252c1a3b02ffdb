"""Runs one guard step as Terraform calls it, in the mode that ``EKSREADY_GUARD`` sets."""

import os
from collections.abc import Callable

from eksready.clock import SystemClock
from eksready.commands.guard import relay
from eksready.commands.guard.command import MODE_VARIABLE
from eksready.commands.guard.watch_files import TerraformProcess, WatchFiles
from eksready.errors import EksreadyError, InputError
from eksready.garbage import loading_modules
from eksready.model.guard_input import GuardInput
from eksready.reports.console import Console
from eksready.sources import guard_input

Step = Callable[[GuardInput, Console, bool], None]
"""Its last argument says whether it enforces. If not, it only reports."""


def run(step: Step, console: Console, name: str) -> None:
    """A step ends with a summary if it has changed or left anything. Post's speaks for its whole wave."""
    mode = os.environ.get(MODE_VARIABLE) or "on"
    if mode not in ("on", "warn", "off"):
        raise InputError(f"{MODE_VARIABLE} is {mode!r}. Set it to on, warn or off.")
    if mode == "off":
        return
    finished = False
    try:
        step(guard_input.from_environment(), console, mode == "on")
        finished = True
    except (EksreadyError, OSError) as error:
        if mode == "on":
            raise
        console.write(f"{error} Going on, since {MODE_VARIABLE} is warn.")
        if console.has_news:
            console.leave(f"Unless {MODE_VARIABLE} is warn, this stops a deploy.")
    finally:
        console.end_waits()
        hands_on = finished and name == "pre"
        if (name == "post" and finished) or (console.has_news and not hands_on):
            console.summarize(finished=finished or mode == "warn")


def around_wave(step: str, wave: GuardInput, console: Console, enforcing: bool) -> None:
    terraform, clock = TerraformProcess(), SystemClock()
    if not wave.addons and not wave.releases:
        return
    if step == "watch":
        files = WatchFiles(wave, terraform)
        # After a failed apply pre does not run again, so the watcher may not be there yet.
        relay.start_watcher(files, terraform)
        relay.follow(files, clock, console.write, has_releases=bool(wave.releases))
        return

    if step == "post":
        WatchFiles(wave, terraform).ask_to_stop()  # Now, so that the watcher ends while the modules load.
    with loading_modules():  # Deferred: the watch step has no use for botocore, which is slow to import.
        from eksready.commands.guard import post, pre
        from eksready.reconcile.live_cluster import LiveCluster

    live = LiveCluster.of(wave, console, clock, enforcing=enforcing)
    if step == "pre":
        pre.run(live, wave)
        files = WatchFiles(wave, terraform)
        files.hand_on(console.history)
        relay.start_watcher(files, terraform)
    else:
        console.history = relay.await_watcher(WatchFiles(wave, terraform), clock, console.write)
        post.run(live, wave)
