"""The steps of a teardown, in order. None remembers anything, so a teardown that was killed can simply run again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial

from eksready.clock import format_duration
from eksready.commands.teardown import balancer_owners, certificates, inside, outside, volumes
from eksready.commands.teardown.removal import Found, Kept, Left, Removal, Unchecked, describe, label_of
from eksready.commands.teardown.remover import Remover
from eksready.commands.teardown.target import Target
from eksready.reports.console import Console

Step = Callable[[Target], Iterable[Found]]

PUBLISHED: tuple[Step, ...] = (balancer_owners.find, certificates.find)
"""What controllers have made in AWS for the cluster's applications."""
NODES: tuple[Step, ...] = (inside.karpenter,)
# Those two come first, since their controllers need the add-ons and the nodes.
INSIDE = (*PUBLISHED, *NODES, inside.addons, inside.budgets)


@dataclass
class Teardown:
    """The clearing of one cluster: what is inside it while it runs, and what it leaves once it is gone."""

    target: Target
    console: Console
    patience: timedelta
    """For each step."""
    unreachable: str = ""
    """Why Kubernetes is not asked, if it is not."""
    shown: Sequence[Found] = ()
    """What it has said that it would delete and keep."""
    steps: Sequence[Step] = INSIDE
    """What it clears while the cluster runs."""

    @cached_property
    def _remover(self) -> Remover:
        return Remover(self.target, self.console)

    def _inside(self) -> Sequence[Step]:
        description = self.target.describe()
        running = description is not None and description["status"] in ("ACTIVE", "UPDATING")
        return self.steps if running and not self.unreachable else ()

    def find_inside(self) -> list[Found]:
        return [each for step in self._inside() for each in step(self.target)]

    def show(self) -> list[Found]:
        """Says what it would do as things stand, and changes nothing."""
        steps = self._inside()
        found: list[Found] = [each for step in steps for each in step(self.target)]
        found += [*outside.leftovers(self.target), *volumes.find(self.target, ask_kubernetes=bool(steps))]
        if self.unreachable:
            then = "its load balancers and Karpenter's instances are deleted after it"
            found.append(Unchecked(f"what is inside {self.target.name}", f"{self.unreachable}: {then}"))
        state = "" if self.target.describe() else ", which no longer exists"
        self.console.say(f"Teardown of {self.target.arn}{state}:")
        self.itemize(found)
        self.shown = found
        for fault in dict.fromkeys(x.stalled_by for x in found if isinstance(x, Removal) and x.stalled_by):
            self.console.say(
                f"  warning: {fault}. Unless it is started, its step waits {format_duration(self.patience)} "
                "(--timeout) and gives up, and what it made can be deleted only after the cluster"
            )
        if not any(isinstance(each, Removal | Unchecked) for each in found):
            self.console.say(f"  nothing of {self.target.name} to delete")
        return found

    def itemize(self, found: Iterable[Found]) -> None:
        for each in found:
            self.console.say(f"  {describe(each)}")

    def clear_inside(self) -> list[Left]:
        """A step that does not finish holds up no other: what its controller leaves is swept after the deletion."""
        steps = self._inside()
        left = [each for step in steps for each in self._clear(step)]
        remaining = {label_of(each) for step in steps for each in step(self.target)} if left else ()
        return [each for each in left if each.target in remaining]

    def go_on_despite(self, left: str) -> None:
        """``left`` is as ``obstacles`` gives it."""
        for line in f"Going on. What these leave is deleted after the cluster:{left}".splitlines() if left else ():
            self.console.say(line)

    def sweep(self) -> list[Left]:
        return self._clear(outside.leftovers)

    def sweep_once(self) -> None:
        self._remover.attempt(outside.leftovers(self.target))

    def _clear(self, step: Step) -> list[Left]:
        self.target.admit()  # The question, or the step before, may have waited for a long time.
        return self._remover.clear(partial(step, self.target), self.patience)


def has_work(found: Iterable[Found]) -> bool:
    return any(isinstance(each, Removal) for each in found)


def obstacles(found: Iterable[Found]) -> str:
    """A line for each thing of the cluster's that is left and will block a deletion."""
    return listed((each for each in found if isinstance(each, Kept) and each.blocks), Kept)


def listed(found: Iterable[Found], kind: type[Left]) -> str:
    """A line for each thing of one kind, each after a line break."""
    reasons = {each.target: each.reason for each in found if isinstance(each, kind)}
    return "".join(f"\n  {target}: {reason}" for target, reason in reasons.items())
