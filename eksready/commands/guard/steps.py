"""Runs one step as Terraform calls it."""

import os
from collections.abc import Callable

from eksready.clock import SystemClock
from eksready.commands.guard import relay
from eksready.commands.guard.command import MODE_VARIABLE
from eksready.commands.guard.watch_files import Apply, Mailbox
from eksready.errors import EksreadyError, InputError
from eksready.model.guard_input import GuardInput
from eksready.reports.console import Console
from eksready.sources import guard_input

Write = Callable[[str], None]
Step = Callable[[GuardInput, Write, bool], None]
"""Its last argument says whether it enforces. If not, it only reports."""


def run(step: Step, write: Write) -> None:
    mode = os.environ.get(MODE_VARIABLE) or "on"
    if mode not in ("on", "warn", "off"):
        raise InputError(f"{MODE_VARIABLE} is {mode!r}. Set it to on, warn or off.")
    if mode == "off":
        return
    try:
        step(guard_input.from_environment(), write, mode == "on")
    except (EksreadyError, OSError) as error:
        if mode == "on":
            raise
        Console(write).say(f"{error} Going on, since {MODE_VARIABLE} is warn.")


def around_wave(step: str, wave: GuardInput, write: Write, enforcing: bool) -> None:
    apply, clock = Apply(), SystemClock()
    if not wave.addons:
        return
    if step == "watch":
        mailbox = Mailbox(wave, apply)
        # After a failed apply pre does not run again, so the watcher may not be there yet.
        relay.start_watcher(mailbox, apply)
        relay.follow(mailbox, clock, write)
        return

    # Deferred: the watch step has no use for boto3, which is slow to import.
    from eksready.commands.guard import post, pre
    from eksready.reconcile.context import Context

    context = Context.open(wave, Console(write), clock, enforcing=enforcing)
    if step == "pre":
        pre.run(context)
        relay.start_watcher(Mailbox(wave, apply), apply)
    else:
        relay.stop_watcher(Mailbox(wave, apply), clock, write)
        post.run(context)
