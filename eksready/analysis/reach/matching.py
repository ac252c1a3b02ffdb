"""Whether two values or two parts are the same, where a source may not show them."""

from eksready.model.topology import Named
from eksready.model.unknown import Maybe, Unknown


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
