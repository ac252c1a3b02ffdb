"""The detached watcher's process. It ends when post asks it to, or when Terraform does."""

import os
from contextlib import suppress
from datetime import timedelta

from eksready.clock import SystemClock
from eksready.commands.guard.command import MODE_VARIABLE
from eksready.commands.guard.watch_files import Apply, Mailbox, Status
from eksready.errors import EksreadyError, UnreachableError
from eksready.reconcile.context import Context, poll_interval
from eksready.reconcile.flights import Phase
from eksready.reconcile.watcher import Watcher
from eksready.reports.console import Console
from eksready.sources import guard_input

_TICK = timedelta(seconds=0.1)


def main() -> None:
    wave, apply, clock = guard_input.from_environment(), Apply(), SystemClock()
    mailbox = Mailbox(wave, apply)
    console = Console(mailbox.write)
    try:
        context = Context.open(wave, console, clock, enforcing=os.environ.get(MODE_VARIABLE) != "warn")
        _watch(context, apply, mailbox)
    except (EksreadyError, OSError) as error:
        with suppress(OSError):  # On a full disk there is nowhere to say it. The watch step notices the silence.
            console.say(str(error))


def _watch(context: Context, apply: Apply, mailbox: Mailbox) -> None:
    watcher, clock = Watcher(context, apply.started), context.clock
    started = next_poll = clock.now()
    while apply.is_running():
        if mailbox.stop_requested():
            return
        if (now := clock.now()) >= next_poll:
            try:
                phase = watcher.poll()
                if phase is Phase.FAILED:
                    watcher.release_patches()
                mailbox.publish(Status(phase, now))
            except UnreachableError as error:
                context.console.say(str(error))
                if not error.transient:
                    return
            next_poll = clock.now() + poll_interval(started, now)
        clock.sleep(_TICK)
    watcher.release_patches()


if __name__ == "__main__":
    main()
