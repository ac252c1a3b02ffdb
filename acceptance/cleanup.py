"""Deletes what a run created, and nothing else: what is in its Terraform state, and what carries its tag."""

import shutil
from collections.abc import Callable

from acceptance import tagged
from acceptance.output import say
from acceptance.rig import Rig
from acceptance.shape import TAG
from acceptance.tagged import Resource
from acceptance.verdicts import Outcome, Verdict, reason_for
from eksready.clients.aws import AwsError, asking
from eksready.errors import EksreadyError

NAME = "clean-up"
_PATIENCE = 30 * 60
# Parts of the error codes that mean "not yet" or "gone already". EC2 gives AuthFailure for an address in use.
_PASSING = ("DependencyViolation", "InUse", "InProgress", "NotFound", "NoSuchEntity", "AuthFailure")


def finish(rig: Rig) -> Verdict:
    """No interrupt stops it. The run's folder goes only once AWS shows that nothing is left."""
    with rig.interrupts.deferred():
        say(f"{NAME}: deleting what {rig.run.name} created")
        # Whatever fails, the steps after it may still stop the costs.
        for step in (_wait_for_terraform, _sweep_forgotten, _destroy):
            try:
                step(rig)
            except Exception as error:
                rig.note(f"going on after a failure: {reason_for(error, rig.run.log)}")
        try:
            _sweep(rig, lambda _: True)
        except Exception as error:
            _say_what_is_left(rig)
            return Verdict(NAME, Outcome.FAILED, reason_for(error, rig.run.log))
        shutil.rmtree(rig.run.folder, ignore_errors=True)
    return Verdict(NAME, Outcome.PASSED, f"nothing tagged {TAG}={rig.run.name} is left")


def _wait_for_terraform(rig: Rig) -> None:
    """The Terraform of a run that was killed goes on to its own end. Untainting nothing waits for its lock."""
    if (rig.run.folder / ".terraform.tfstate.lock.info").exists():
        rig.note("waiting for any Terraform that still holds the state")
        options = ("-allow-missing", "-lock-timeout=2h", "terraform_data.nothing")
        rig.programs.run(*rig.programs.terraform("untaint", *options))


def _sweep_forgotten(rig: Rig) -> None:
    """Terraform forgets what it was creating when it was stopped, and that would block the rest."""
    known = {instance["attributes"].get("id") for _, instance in rig.run.resources()}
    _sweep(rig, lambda each: each.id not in known and each.kind not in tagged.LAUNCHED)


def _destroy(rig: Rig) -> None:
    if rig.run.resources():
        rig.destroy()


def _sweep(rig: Rig, wanted: Callable[[Resource], bool]) -> None:
    """One kind at a time, so that a cluster keeps its role and its network until it is gone."""
    announced: set[str] = set()

    def is_clear() -> bool:
        try:
            left = list(filter(wanted, tagged.find(rig.aws, rig.run.name)))
        except AwsError as error:
            if error.transient:
                return False
            raise
        for each in (each for each in left if each.kind == left[0].kind):
            if str(each) not in announced:
                announced.add(str(each))
                rig.note(f"{'deleting' if each.delete else 'waiting for'} {each}")
            _delete(each)
        return not left

    if not rig.interrupts.poll(is_clear, _PATIENCE):
        raise EksreadyError(f"resources were still there after {_PATIENCE // 60} minutes")


def _delete(resource: Resource) -> None:
    try:
        with asking():
            if resource.delete:
                resource.delete()
    except AwsError as error:
        if not (error.transient or any(each in error.code for each in _PASSING)):
            raise


def _say_what_is_left(rig: Rig) -> None:
    run = rig.run
    say(f"\nTHE CLEAN-UP DID NOT FINISH. In account {run.account}, {run.region}, these may still cost money:")
    try:
        lines = [str(each) for each in tagged.find(rig.aws, run.name)] or ["nothing that has the tag"]
    except EksreadyError as error:
        lines = [f"whatever is tagged {TAG}={run.name}. It could not be listed: {error}"]
    for line in lines:
        say(f"  {line}")
    say(f"Keep {run.folder}, and run `make test-aws-clean` to go on.")
