"""IAM's patterns over text of which parts are not known."""

import re
from fnmatch import fnmatchcase
from typing import TypeAlias

from eksready.model.iam import GAP

Truth: TypeAlias = bool | None
"""None is "it may be either"."""


def equals(written: str, value: str) -> Truth:
    if GAP not in written and GAP not in value:
        return written == value
    return None if _may_overlap(written.split(GAP), value.split(GAP)) else False


def is_like(pattern: str, value: str) -> Truth:
    """IAM knows the wildcards ``*`` and ``?`` only."""
    if "*" not in pattern and "?" not in pattern:
        return equals(pattern, value)
    # A gap may be of any length, so only a * is sure to cover it.
    if GAP not in pattern and (GAP not in value or "?" not in pattern):
        if fnmatchcase(value, pattern.replace("[", "[[]")):
            return True
        if GAP not in value:
            return False
    return None if _may_overlap(re.split(f"[*?{GAP}]", pattern), value.split(GAP)) else False


def _may_overlap(one: list[str], other: list[str]) -> bool:
    """Whether some text can be made of each, by putting anything between its pieces."""
    one, other = sorted((one, other), key=len)
    if len(one) == 1:
        return fnmatchcase(one[0], "*".join(re.sub(r"[*?[]", r"[\g<0>]", each) for each in other))
    starts = one[0].startswith(other[0]) or other[0].startswith(one[0])
    return starts and (one[-1].endswith(other[-1]) or other[-1].endswith(one[-1]))
