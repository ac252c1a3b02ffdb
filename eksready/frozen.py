"""Frozen dataclasses that are quick to define and to build.

``dataclass(frozen=True)`` compiles six methods for each class, which for the model is a third of a short run, and is
slow to build an instance. Here only ``__init__`` is compiled, when it is first called, and it is the type checker that
refuses an assignment. ``dataclasses.field``, ``fields``, ``replace`` and ``asdict`` work as usual. A class that users
get is a plain frozen dataclass, since their code may not be type-checked.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partialmethod, wraps
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")
Result = TypeVar("Result")


@overload
def frozen(cls: type[T], /) -> type[T]: ...
@overload
def frozen(*, eq: bool = True, repr: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True, repr: bool = True, kw_only: bool = False) -> Any:
    """The options are those of ``dataclass``."""

    def define(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or dataclass would work out a signature to put there.
        dataclass(cls, init=False, eq=False, repr=False, kw_only=kw_only)
        cls.__init__ = partialmethod(_first_init, cls)
        if repr:
            cls.__repr__ = _repr
        if eq:
            cls.__eq__, cls.__hash__ = _by_value(cls)
        return cls

    return define(cls) if cls else define


def derived(work: Callable[[T], Result]) -> Callable[[T], Result]:
    """For a pure function of one frozen instance. Its result is kept on that instance, as by ``cached_property``."""
    name = f"{work.__module__}.{work.__qualname__}"

    @wraps(work)
    def once(instance: T) -> Result:
        kept: dict[str, Result] = vars(instance)
        if name not in kept:
            kept[name] = work(instance)
        return kept[name]

    return once


def _first_init(self: object, cls: Any, /, *args: object, **kwargs: object) -> None:
    """Gives the class the ``__init__`` that ``dataclass`` writes for an empty subclass of it."""
    subclass: Any = type(cls.__qualname__, (cls,), {"__doc__": cls.__doc__})
    dataclass(subclass, eq=False, repr=False)
    cls.__init__ = subclass.__init__
    cls.__init__(self, *args, **kwargs)


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _by_value(cls: Any) -> tuple[Callable[[object, object], bool], Callable[[object], int]]:
    """Its ``__eq__`` and its ``__hash__``."""
    compared = [each for each in fields(cls) if each.compare]
    values = attrgetter(*[each.name for each in compared] or ["__class__"])
    hashed = attrgetter(*[each.name for each in compared if each.hash is not False] or ["__class__"])

    def equals(self: object, other: object) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    return equals, lambda self: hash(hashed(self))
