"""``eksready teardown``: clears the way for a deletion by any tool."""

from collections.abc import Callable, Sequence

from eksready.clients.kubernetes import KubernetesError
from eksready.commands.teardown import guardduty, locating, log_group
from eksready.commands.teardown.interruption import PARTLY, if_interrupted
from eksready.commands.teardown.removal import Foreign, Found, Kept, Unchecked
from eksready.commands.teardown.sequence import Teardown, has_work, listed, obstacles
from eksready.errors import EksreadyError, InputError, UnreachableError


def find(teardown: Teardown, *, missing_ok: bool, dry_run: bool) -> bool:
    """Whether there is anything to look at. A name with no cluster and no trace raises, unless ``missing_ok``."""
    try:
        locating.locate(teardown.target)
    except locating.NoSuchClusterError as error:
        teardown.itemize(log_group.named(teardown.target))
        if not missing_ok:
            raise InputError(
                f"{error}\nCheck the name, --region and --profile. If it has been deleted and this is a rerun, "
                "give --missing-ok."
            ) from None
        teardown.console.say(str(error))
        return False
    if not dry_run:
        locating.remember(teardown.target)
    return True


def run(teardown: Teardown, confirm: Callable[[], None], *, dry_run: bool) -> None:
    """Returns when nothing of the cluster's is in the way. ``confirm`` is asked before any change, and may raise."""
    target = teardown.target
    target.admit()
    advice = (
        f"Run this where Kubernetes can be reached, or delete the cluster and then run `{target.command}` to remove "
        "what it leaves."
    )
    try:
        left: Sequence[Found] = teardown.show()
    except KubernetesError as error:
        raise UnreachableError(f"{error}. Nothing was changed. {advice}") from error
    of_the_vpc = list(guardduty.named(target))
    teardown.itemize([*of_the_vpc, *log_group.named(target)])
    unchecked = [each for each in (*left, *of_the_vpc) if isinstance(each, Unchecked)]
    if dry_run:
        _require_checked(unchecked)
        return
    if has_work(left):
        confirm()
        try:
            with if_interrupted(PARTLY):
                left = [*teardown.clear_inside(), *teardown.sweep()]
        except KubernetesError as error:
            raise UnreachableError(f"{error}. The teardown is not finished. {advice}") from error
    with if_interrupted(PARTLY):
        _conclude(teardown, [*left, *of_the_vpc, *unchecked])


def _conclude(teardown: Teardown, left: list[Found]) -> None:
    target = teardown.target
    description = target.describe()
    afterwards = f"Once the cluster is deleted, `{target.command}` removes what it leaves." if description else ""
    if description and description["status"] == "DELETING":
        left.append(Kept(f"cluster {target.name}", "EKS is still deleting it, so what it leaves is not yet known"))
    if lines := obstacles(left):
        unseen = f"\nThese were not checked:{x}" if (x := listed(left, Unchecked)) else ""
        raise EksreadyError(f"These are still in the way:{lines}{unseen}\n{afterwards}".strip())
    _require_checked(left)
    if foreign := listed(left, Foreign):
        verdict = f"Teardown has no more to delete, but these will block the deletion of {target.vpc}:{foreign}\n"
    elif description:
        verdict = "Nothing is in the way. "
    else:
        verdict = f"Nothing is in the way: {target.name} is gone from {target.place}."
    for line in f"{verdict}{afterwards}".strip().split("\n"):
        teardown.console.say(line)


def _require_checked(found: Sequence[Found]) -> None:
    if lines := listed(found, Unchecked):
        raise UnreachableError(
            f"Something may still be in the way, since these could not be read:{lines}\n"
            "Allow those reads, and run this again. docs/permissions.md lists the permissions."
        )
