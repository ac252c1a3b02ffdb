"""Keeps what Terraform marks sensitive out of all that a guard step or a rescue prints and logs.

The cluster does not know which of its values are secret, and repeats them in pods, taints and error messages. So they
are taken out by value, just before the text is shown.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from eksready.model import hcl
from eksready.model.findings import Finding
from eksready.model.scheduling import EFFECTS

WITHHELD = "(withheld)"

# One secret marks a whole configuration. These words of Kubernetes are never the secret, and a fix needs them.
_VOCABULARY = frozenset(
    {*EFFECTS, *EFFECTS.values(), "Equal", "Exists", "DoesNotExist", "NotIn", "CriticalAddonsOnly", "true", "false"}
)
_SHORTEST = 3
_LONGEST_WORD = 6
"""Up to this length a secret is taken out only where it stands alone, since it may be part of any word."""


def strings_in(value: object) -> Iterator[str]:
    """The strings at the leaves of a JSON value."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, Mapping | list | tuple):
            pending += each.values() if isinstance(each, Mapping) else each


class Secrets:
    def __init__(self) -> None:
        self._values: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def add(self, values: Iterable[str]) -> None:
        new = {each for each in values if len(each.strip()) >= _SHORTEST} - _VOCABULARY - self._values
        if new:
            self._values |= new
            spellings = sorted({x for each in self._values for x in _spellings(each)}, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_matcher, spellings)))

    def text(self, text: str) -> str:
        return self._pattern.sub(WITHHELD, text) if self._pattern else text

    def finding(self, finding: Finding) -> Finding:
        evidence = tuple(map(self.text, finding.evidence))
        return replace(finding, message=self.text(finding.message), evidence=evidence, fix=self.text(finding.fix))

    def value(self, value: Any) -> Any:
        """A copy of a JSON value."""
        if isinstance(value, Mapping):
            return {key: self.value(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(each) for each in value]
        return self.text(value) if isinstance(value, str) else value


def _spellings(secret: str) -> set[str]:
    """As it is, and as a fix, a message or a message inside a message quotes it."""
    found = {secret, secret.strip(), hcl.scalar(secret)[1:-1]}
    for _ in range(2):
        found |= {json.dumps(each, ensure_ascii=only)[1:-1] for each in found for only in (True, False)}
    return found


def _matcher(spelling: str) -> str:
    escaped = re.escape(spelling)
    return escaped if len(spelling) > _LONGEST_WORD else rf"(?<![\w-]){escaped}(?![\w-])"
