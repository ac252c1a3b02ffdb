"""The steps of a teardown, in order. None remembers anything, so a teardown that was killed can simply run again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial

from eksready.guard.console import Console
from eksready.teardown import inside, outside
from eksready.teardown.removal import Found, Kept, Removal, describe
from eksready.teardown.remover import Remover
from eksready.teardown.target import Target

# Load balancers and Karpenter come first, since their controllers need the add-ons and the nodes.
_INSIDE = (inside.balancer_owners, inside.karpenter, inside.addons, inside.budgets)

Step = Callable[[Target], Iterable[Removal]]


@dataclass
class Teardown:
    target: Target
    console: Console
    patience: timedelta
    """For each step."""
    reaches_inside: bool = True

    @cached_property
    def _remover(self) -> Remover:
        return Remover(self.target, self.console.say)

    def _inside(self) -> tuple[Step, ...]:
        description = self.target.describe()
        running = description is not None and description["status"] in ("ACTIVE", "UPDATING")
        return _INSIDE if running and self.reaches_inside else ()

    def show(self) -> list[Found]:
        """Says what it would do as things stand, and changes nothing."""
        found: list[Found] = [each for step in self._inside() for each in step(self.target)]
        found += [*outside.leftovers(self.target), *outside.volumes(self.target)]
        state = "" if self.target.describe() else ", which no longer exists"
        self.console.say(f"Teardown of {self.target.arn}{state}:")
        for each in found:
            self.console.say(f"  {describe(each)}")
        if not has_work(found):
            self.console.say(f"  nothing of {self.target.name} to delete")
        return found

    def clear_inside(self) -> list[Kept]:
        """A step that does not finish holds up no other: what its controller leaves is swept after the deletion."""
        steps = self._inside()
        left = [each for step in steps for each in self._clear(step)]
        remaining = {each.action.target for step in steps for each in step(self.target)} if left else ()
        return [each for each in left if each.target in remaining]

    def sweep(self) -> list[Kept]:
        return self._clear(outside.leftovers)

    def sweep_once(self) -> None:
        self._remover.attempt(outside.leftovers(self.target))

    def _clear(self, step: Callable[[Target], Iterable[Found]]) -> list[Kept]:
        self.target.admit()  # The question, or the step before, may have waited for a long time.
        return self._remover.clear(partial(step, self.target), self.patience)


def has_work(found: Iterable[Found]) -> bool:
    return any(isinstance(each, Removal) for each in found)


def obstacles(found: Iterable[Found]) -> str:
    """A line for each thing that is left and will block a deletion."""
    reasons = {each.target: each.reason for each in found if isinstance(each, Kept) and each.blocks}
    return "".join(f"\n  {target}: {reason}" for target, reason in reasons.items())
