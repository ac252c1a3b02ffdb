"""How each scenario ended."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from acceptance.output import say
from eksready.errors import EksreadyError


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "FAILED"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Verdict:
    name: str
    outcome: Outcome
    detail: str


def expect(condition: object, otherwise: str) -> None:
    """Fails the scenario. Unlike ``assert``, no option of Python's turns it off."""
    if not condition:
        raise EksreadyError(otherwise)


def reason_for(error: Exception, log: Path) -> str:
    """One line for the table. The traceback of an error that nobody foresaw goes to the log."""
    if isinstance(error, EksreadyError):
        return " ".join(str(error).split())
    with log.open("a") as file:
        traceback.print_exception(error, file=file)
    return " ".join(f"{type(error).__name__}: {error}".split())


def show(verdicts: Sequence[Verdict]) -> None:
    width = max(len(each.name) for each in verdicts)
    say()
    for each in verdicts:
        say(f"{each.name:{width}}  {each.outcome:7}  {each.detail}")


def any_failed(verdicts: Sequence[Verdict]) -> bool:
    return any(each.outcome is Outcome.FAILED for each in verdicts)
