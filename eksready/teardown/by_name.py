"""``eksready teardown``: clears the way for a deletion by any tool."""

from collections.abc import Callable, Sequence

from eksready.clients.kubernetes import KubernetesError
from eksready.errors import EksreadyError, UnreachableError
from eksready.teardown import outside
from eksready.teardown.removal import Found
from eksready.teardown.sequence import Teardown, has_work, obstacles


def run(teardown: Teardown, confirm: Callable[[], None], *, dry_run: bool) -> None:
    """Returns when nothing is in the way. ``confirm`` is asked before the first change, and raises to refuse."""
    target = teardown.target
    target.admit()
    if not target.vpc and target.describe() is None:
        target.vpc = outside.find_vpc(target)
    try:
        left: Sequence[Found] = teardown.show()
    except KubernetesError as error:
        raise UnreachableError(
            f"{error}. Nothing was changed. Run this where Kubernetes can be reached, or delete the cluster and then "
            f"run `{target.command}` to remove what it leaves."
        ) from error
    if dry_run:
        return
    if has_work(left):
        confirm()
        left = [*teardown.clear_inside(), *teardown.sweep()]
    afterwards = f"Once the cluster is deleted, `{target.command}` removes what it leaves." if target.describe() else ""
    if lines := obstacles(left):
        raise EksreadyError(f"These are still in the way:{lines}\n{afterwards}".strip())
    teardown.console.say(f"Nothing is in the way. {afterwards}".strip())
