"""The resources that a value comes from.

Thousands of instances of a block often have the same origin, which may itself be thousands of resources. They share one
``Origin``, so that whatever is worked out from it is worked out once.
"""

from collections.abc import Iterable
from functools import cached_property

from eksready.frozen import frozen
from eksready.model.changes import PlannedAction
from eksready.sources.terraform.resources import Resource


@frozen(eq=False)
class Origin:
    """The resource instances that an argument refers to, directly or not."""

    resources: tuple[Resource, ...] = ()
    hidden: bool = False
    """It may also come from something that was not followed: a resource of another type, or code that is not shown."""
    code_not_shown: bool = False
    """It passes through code that the source does not show, such as a local in a plan."""

    @property
    def only(self) -> Resource | None:
        return self.resources[0] if len(self.resources) == 1 else None

    @cached_property
    def changes(self) -> bool:
        """Whether the plan changes any of the resources."""
        return any(each.action is not PlannedAction.KEEP for each in self.resources)


NOWHERE = Origin()
HIDDEN = Origin(hidden=True)
CODE_NOT_SHOWN = Origin(hidden=True, code_not_shown=True)


class Unions:
    """Joins origins. The same parts give the same object."""

    def __init__(self) -> None:
        self._made: dict[frozenset[Origin], Origin] = {}
        self._singles: dict[Resource, Origin] = {}

    def single(self, resource: Resource) -> Origin:
        if resource not in self._singles:
            self._singles[resource] = Origin((resource,))
        return self._singles[resource]

    def of(self, origins: Iterable[Origin]) -> Origin:
        parts = [each for each in dict.fromkeys(origins) if each is not NOWHERE]
        if len(parts) < 2:
            return parts[0] if parts else NOWHERE
        if (key := frozenset(parts)) not in self._made:
            resources = dict.fromkeys(resource for each in parts for resource in each.resources)
            hidden, not_shown = any(x.hidden for x in parts), any(x.code_not_shown for x in parts)
            self._made[key] = Origin(tuple(resources), hidden, not_shown)
        return self._made[key]
