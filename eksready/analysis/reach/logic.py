"""Yes, no and unknown, combined."""

from collections.abc import Iterable

from eksready.model.topology import Named
from eksready.model.unknown import Maybe, Unknown


def every(values: Iterable[Maybe[bool]]) -> Maybe[bool]:
    return _unless(values, False)


def some(values: Iterable[Maybe[bool]]) -> Maybe[bool]:
    return _unless(values, True)


def _unless(values: Iterable[Maybe[bool]], decisive: bool) -> Maybe[bool]:
    result: Maybe[bool] = not decisive
    for each in values:
        if each is decisive:
            return decisive
        if isinstance(each, Unknown):
            result = each
    return result


def equals(value: object, *wanted: object) -> Maybe[bool]:
    return value if isinstance(value, Unknown) else value in wanted


def share(one: Named, other: Named) -> Maybe[bool]:
    """Whether there is a part that both name."""
    if not set(one.sure).isdisjoint(other.sure):
        return True
    if not set(one.keys).isdisjoint(other.keys):
        return Unknown("the plan does not show which resource an argument names")
    for first, second in ((one, other), (other, one)):
        if first.unseen and (second.keys or second.unseen):
            return Unknown(first.unseen)
    return False
