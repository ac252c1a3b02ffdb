"""`python -m acceptance` runs the scenarios, and `python -m acceptance clean` finishes the clean-up of earlier runs."""

import os
import sys
from pathlib import Path

from acceptance import account, cleanup, consent, programs, scenarios, tagged, trial, verdicts
from acceptance.interrupts import Interrupts
from acceptance.output import say
from acceptance.rig import Rig
from acceptance.run import Run, unfinished
from acceptance.verdicts import Outcome, Verdict
from eksready.errors import EksreadyError, InputError

_INTERRUPTED = 130


def test(home: Path) -> int:
    chosen, unstaged = scenarios.choose(os.environ.get(scenarios.VARIABLE, ""))
    programs.require_installed("terraform", "kubectl", "node", "eksready")
    caller = account.identify(account.chosen_region())
    run = Run.planned(home, caller.account, caller.region, account.default_version(caller.region))
    interrupts = Interrupts()
    rig = Rig(run, interrupts)
    tagged.find(rig.aws, run.name)  # Credentials that cannot list could not clean up.
    consent.show(caller, run, [each.name for each in chosen])
    for folder in unfinished(home):
        say(f"The earlier run {folder.name} may still cost money. `make test-aws-clean` finishes its clean-up.\n")
    consent.require(caller.account, os.environ.get(consent.VARIABLE, ""))

    interrupts.listen()
    run.save()
    with run.held():
        say(f"The programs' output goes to {run.log}\nIf this is killed, run `make test-aws-clean`.\n")
        try:
            results = trial.play(rig, chosen)
        finally:
            cleaned = cleanup.finish(rig)
    skipped = [Verdict(name, Outcome.NOT_RUN, reason) for name, reason in unstaged.items()]
    verdicts.show([*results, *skipped, cleaned])
    say(f"\nLog: {run.log}")
    return 1 if verdicts.any_failed([*results, cleaned]) else _INTERRUPTED if interrupts.received else 0


def clean(home: Path) -> int:
    if not (folders := unfinished(home)):
        say(f"No run in {home} has anything left to clean up.")
        return 0
    programs.require_installed("terraform", "eksready")
    interrupts = Interrupts()
    interrupts.listen()
    results = [_clean_one(folder, interrupts) for folder in folders]
    verdicts.show(results)
    return int(verdicts.any_failed(results))


def _clean_one(folder: Path, interrupts: Interrupts) -> Verdict:
    try:
        run = Run.load(folder)
        # Another account would show nothing left, and the state would be thrown away.
        found = account.identify(run.region).account
        verdicts.expect(found == run.account, f"it is in account {run.account}, and these credentials are for {found}")
        with run.held():
            verdict = cleanup.finish(Rig(run, interrupts))
    except EksreadyError as error:
        return Verdict(folder.name, Outcome.FAILED, str(error))
    return Verdict(folder.name, verdict.outcome, verdict.detail)


def main(arguments: list[str]) -> int:
    home = Path(os.environ.get("TEST_AWS_FOLDER") or programs.ROOT / ".test-aws").absolute()
    try:
        if arguments not in ([], ["clean"]):
            raise InputError("Usage: python -m acceptance [clean]. docs/sandbox.md lists the variables.")
        return clean(home) if arguments else test(home)
    except (EksreadyError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_status if isinstance(error, EksreadyError) else 1
    except KeyboardInterrupt:
        say("\nNothing was created.")
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
