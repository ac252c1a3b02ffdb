"""Words a path's barriers as a finding."""

from collections.abc import Iterable, Iterator, Sequence

from eksready.analysis.answers import Barrier
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import together

_MOST_SHOWN = 6


def finding(
    rule: str, severity: Severity, subject: str, message: str, barriers: Sequence[Barrier], seen: Iterable[str] = ()
) -> Finding:
    """``seen`` is what the cluster itself says of the matter."""
    distinct = list({each.cause: each for each in barriers}.values())
    shown, more = distinct[:_MOST_SHOWN], len(distinct[_MOST_SHOWN:])
    evidence = (*dict.fromkeys(_lines(shown)), *([f"and {more} more"] if more else []), *seen)
    return Finding(rule, severity, subject, message, evidence, together(each.fix for each in distinct))


def _lines(barriers: Sequence[Barrier]) -> Iterator[str]:
    for each in barriers:
        yield each.cause
        if each.path:
            yield f"path: {each.path}"
    yield from (f"not proved: {each.doubt}" for each in barriers if each.doubt)
