"""Yes, no and "it may be either", combined. The third is any value but True and False, such as an ``Unknown``."""

from collections.abc import Iterable
from typing import TypeVar

Open = TypeVar("Open")


def every(values: Iterable[bool | Open]) -> bool | Open:
    return _unless(values, False)


def some(values: Iterable[bool | Open]) -> bool | Open:
    return _unless(values, True)


def negated(value: bool | Open) -> bool | Open:
    return not value if isinstance(value, bool) else value


def _unless(values: Iterable[bool | Open], decisive: bool) -> bool | Open:
    result: bool | Open = not decisive
    for each in values:
        if each is decisive:
            return decisive
        if not isinstance(each, bool):
            result = each
    return result
