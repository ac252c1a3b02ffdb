"""A value that a source could not supply."""

from typing import NoReturn, TypeAlias, TypeVar

from eksready.frozen import frozen

T = TypeVar("T")


@frozen
class Unknown:
    """Stands for a value, and says why that is not known. It has no truth value."""

    reason: str

    def __bool__(self) -> NoReturn:
        # Either answer would turn "not checked" into a pass or a guess.
        raise TypeError(f"an unknown value has no truth: {self.reason}")


Maybe: TypeAlias = T | Unknown


def known_or(value: Maybe[T], fallback: T) -> T:
    return fallback if isinstance(value, Unknown) else value


def known_items(value: Maybe[tuple[T, ...]] | None) -> tuple[T, ...]:
    """Empty for a list that was not asked for, and for one that could not be read."""
    return () if value is None or isinstance(value, Unknown) else value
