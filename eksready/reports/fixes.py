"""A fix written out: a line of advice, then any code to paste."""

import shlex
from dataclasses import replace

from eksready.frozen import frozen
from eksready.model.cluster import Dialect
from eksready.model.fixes import (
    Alternatives,
    Code,
    Fix,
    Instruction,
    MergeReleaseValues,
    MergeValues,
    RunHeal,
    instruct,
)
from eksready.reports import code


@frozen
class WrittenFix:
    """A fix with its advice in words."""

    advice: str
    code: tuple[Code, ...] = ()

    @property
    def code_lines(self) -> list[str]:
        """A line that several resources are to be given is shown once."""
        return [line for text in dict.fromkeys(map(code.render, self.code)) for line in _lines(text)]


def written(fix: Fix) -> WrittenFix:
    if isinstance(fix, Alternatives):
        return _either([written(each) for each in fix.options])
    instruction = instruct(fix)
    return WrittenFix("".join(x if isinstance(x, str) else _heal(x) for x in instruction.advice), instruction.code)


def render(fix: Fix) -> str:
    whole = written(fix)
    return "\n".join((whole.advice, *whole.code_lines))


def is_new(fix: Fix, subject: str, shown: set[str]) -> bool:
    """``shown`` is what ``once`` keeps."""
    if isinstance(fix, Alternatives):
        return any(is_new(each, subject, shown) for each in fix.options)
    return bool(fix) and _key(fix, subject) not in shown


def once(fix: Fix, subject: str, shown: set[str]) -> WrittenFix:
    """The fix, less what the reader has seen about this subject. ``shown`` holds that, and the rest is added to it."""
    if not is_new(fix, subject, shown):
        return WrittenFix("as above")
    if isinstance(fix, Alternatives):
        seen = WrittenFix("follow the fix above")
        return _either([once(x, subject, shown) if is_new(x, subject, shown) else seen for x in fix.options])
    whole = written(fix)
    unseen = tuple(each for each in whole.code if _code_key(each, subject) not in shown)
    shown.update((_key(fix, subject), *(_code_key(each, subject) for each in unseen)))
    return WrittenFix(whole.advice if unseen == whole.code else f"{whole.advice} (the code is above)", unseen)


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def _either(options: list[WrittenFix]) -> WrittenFix:
    return WrittenFix(", or ".join(each.advice for each in options), tuple(x for each in options for x in each.code))


def _heal(heal: RunHeal) -> str:
    allowed = (word for each in heal.allow for word in ("--allow", each))
    return f"`{shlex.join(('eksready', 'heal', heal.cluster, *allowed, *heal.options))}`"


def _key(fix: str | Instruction, subject: str) -> str:
    whole = written(fix)
    return "\n".join((f"{subject} {whole.advice}", *(_code_key(each, subject) for each in whole.code)))


def _code_key(piece: Code, subject: str) -> str:
    """The same values are the same change in any language. Only HCL can spell all of them."""
    plain = replace(piece, dialect=Dialect.HCL) if isinstance(piece, MergeValues | MergeReleaseValues) else piece
    return f"{subject}\n{code.render(plain)}"
