"""The ``Condition`` of a statement, against what is known of a request's keys."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from functools import cached_property
from typing import NamedTuple

from eksready.analysis.logic import every, negated, some
from eksready.analysis.trust.patterns import Truth, equals, is_like
from eksready.frozen import frozen
from eksready.model.iam import GAP

_OPERATOR = re.compile(r"(?:(forallvalues|foranyvalue):)?(\w+?)(ifexists)?")
_VARIABLE = re.compile(r"\$\{[^}]*\}")
_ARN_PARTS = 6


@frozen
class Context:
    """The condition keys of a request. One that is in neither field may be absent, or have any value."""

    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    absent: tuple[str, ...] = ()
    """Patterns for the other keys that it is known to lack."""

    @cached_property
    def _folded(self) -> dict[str, tuple[str, ...]]:
        return {key.lower(): values for key, values in self.keys.items()}

    def possible(self, written: str) -> list[tuple[str, ...] | None]:
        """The values that a key may have: none if it is absent, and None if they are not known."""
        key = written.lower()
        if GAP not in key and key in self._folded:
            return [self._folded[key]]
        is_absent = any(is_like(each.lower(), key) for each in self.absent)
        alike = (values for name, values in self._folded.items() if equals(key, name) is None)
        return [*alike, () if is_absent else None]


class Test(NamedTuple):
    """One key under one operator."""

    operator: str
    key: str
    values: tuple[str, ...]


def tests(condition: object) -> Iterator[Test]:
    """What is not known, or has no shape that IAM takes, is a test that may go either way."""
    if not isinstance(condition, Mapping):
        yield from () if condition is None else [Test(GAP, GAP, (GAP,))]
        return
    for operator, keys in condition.items():
        for key, values in keys.items() if isinstance(keys, Mapping) else [(GAP, GAP)]:
            yield Test(str(operator), str(key), tuple(map(_text, values if isinstance(values, list) else [values])))


def _text(value: object) -> str:
    return value if isinstance(value, str) else str(value).lower() if isinstance(value, bool | int) else GAP


def passes(test: Test, context: Context) -> Truth:
    return _agreed(None if each is None else _passes(test, each) for each in context.possible(test.key))


def _agreed(truths: Iterable[Truth]) -> Truth:
    """For cases of which one holds."""
    found = set(truths)
    return found.pop() if len(found) == 1 else None


def _passes(test: Test, given: tuple[str, ...]) -> Truth:
    parsed = _OPERATOR.fullmatch(test.operator.lower())
    if parsed is None or not test.values:
        return None
    quantifier, name, if_exists = parsed.groups()
    if name == "null":
        return None if quantifier else some(equals(each.lower(), str(not given).lower()) for each in test.values)
    is_negated = "not" in name
    if not given:
        return bool(if_exists) or (quantifier == "forallvalues" if quantifier else is_negated)
    compare = _COMPARISONS.get(name.replace("not", ""))
    if compare is None:
        return None
    matches = (some(compare(without_variables(each), value) for each in test.values) for value in given)
    results = [negated(each) if is_negated else each for each in matches]
    if not quantifier:
        return _agreed(results)
    return every(results) if quantifier == "forallvalues" else some(results)


def without_variables(text: str) -> str:
    """With a gap for each policy variable, such as ``${aws:username}``."""
    return _VARIABLE.sub(GAP, text)


def _arn_is_like(pattern: str, value: str) -> Truth:
    """Each of an ARN's parts is compared by itself."""
    whole = is_like(pattern, value)
    written, given = pattern.split(":", _ARN_PARTS - 1), value.split(":", _ARN_PARTS - 1)
    if whole is not True or pattern == "*":
        return whole
    alike = (is_like(*each) for each in zip(written, given, strict=True))
    return True if len(written) == len(given) == _ARN_PARTS and every(alike) is True else None


def _equals_in_any_case(written: str, value: str) -> Truth:
    return equals(written.lower(), value.lower())


# No key whose value is known is a number, a date or an address, so those operators decide only for an absent key.
_COMPARISONS: dict[str, Callable[[str, str], Truth]] = {
    "stringequals": equals,
    "stringequalsignorecase": _equals_in_any_case,
    "stringlike": is_like,
    "arnequals": _arn_is_like,
    "arnlike": _arn_is_like,
    "bool": _equals_in_any_case,
}
