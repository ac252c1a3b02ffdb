"""The answer to a question about a network path (``reach``) or about IAM (``trust``): yes, a barrier, or unknown."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NoReturn, TypeAlias

from eksready.frozen import frozen
from eksready.model.fixes import Fix
from eksready.model.unknown import Unknown


@frozen
class Barrier:
    """A "no", with the hop at which the path fails."""

    cause: str
    """A clause that names the resource that owns the hop."""
    fix: Fix
    """The smallest change that opens it."""
    doubt: str = ""
    """Why this is no proof, such as that other code may add a route. Only a barrier without one is an error."""
    path: str = ""
    """The hops up to it, where the cause does not tell them."""
    hop: str = ""
    """The cause as the hop gave it, if more has been added to ``cause``."""

    def __bool__(self) -> NoReturn:
        raise TypeError(f"a barrier has no truth: {self.cause}")


Answer: TypeAlias = Literal[True] | Barrier | Unknown


def doubted(answer: Answer, doubt: str) -> Answer:
    """The same answer, with this doubt if it is a barrier that had none."""
    return replace(answer, doubt=doubt) if doubt and isinstance(answer, Barrier) and not answer.doubt else answer


def all_of(answers: Iterable[Answer]) -> Answer:
    """For hops that must all pass. One that is closed settles it, whatever is unknown of the others."""
    found = [each for each in answers if each is not True]
    if not found:
        return True
    barriers = [each for each in found if isinstance(each, Barrier)]
    return min(barriers, key=lambda each: bool(each.doubt)) if barriers else found[0]


def any_of(answers: Iterable[Answer]) -> Answer:
    """For ways of which one is enough. If all are closed, it is the first one's barrier, with any doubt of theirs."""
    found = []
    for each in answers:
        if each is True:
            return True
        found.append(each)
    return _unless_unknown(found)


def one_of(answers: Iterable[Answer], reason: str) -> Answer:
    """For cases of which one holds, and the source does not show which. It is unknown unless they agree."""
    found = list(answers)
    closed = [each for each in found if each is not True]
    if found and not closed:
        return True
    return _unless_unknown(closed) if closed and len(closed) == len(found) else Unknown(reason)


def _unless_unknown(answers: list[Barrier | Unknown]) -> Answer:
    barriers = [each for each in answers if isinstance(each, Barrier)]
    if len(barriers) < len(answers):
        return next(each for each in answers if isinstance(each, Unknown))
    return doubted(barriers[0], next((each.doubt for each in barriers if each.doubt), ""))
