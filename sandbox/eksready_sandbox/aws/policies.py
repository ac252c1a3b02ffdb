"""IAM's policy language: what a list of statements says of one request."""

import functools
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Any

from eksready_sandbox.json_types import Json

ALLOWED, IMPLICIT_DENY, EXPLICIT_DENY = "allowed", "implicitDeny", "explicitDeny"
# Real requests have these, and the sandbox has no value for them.
_NEVER_KNOWN = re.compile(r"aws:(\w*org\w+|source(ip|vpce?)|vpcsourceip|\w+time|userid|useragent|resourcetag/.*)")
_VARIABLE = re.compile(r"\$\{([^}]*)\}")


@dataclass(frozen=True)
class Request:
    """What a policy is asked. Whatever is not known of it counts in its favour."""

    action: str
    resource: str | None = None
    principals: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The names that the caller goes by, under `AWS`, `Service` or `Federated`."""
    keys: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)
    has_all_keys: bool = False
    """Whether a condition key that is not among `keys` is absent, rather than not known."""

    def values(self, key: str) -> list[str] | None:
        """Those of a condition key, or None if they are not known."""
        for name, value in self.keys.items():
            if name.lower() == key.lower():
                return [value] if isinstance(value, str) else list(value)
        return [] if self.has_all_keys and not _NEVER_KNOWN.fullmatch(key.lower()) else None


def judge(statements: Iterable[Json], request: Request) -> str:
    """`allowed`, `implicitDeny` or `explicitDeny`."""
    decision = IMPLICIT_DENY
    for statement in statements:
        if not covers(statement, request.action) or not _names(statement, request):
            continue
        tests = [_is_on(statement, request), *_conditions(statement, request)]
        if statement.get("Effect") == "Deny" and all(tests):
            return EXPLICIT_DENY
        if statement.get("Effect") == "Allow" and False not in tests:
            decision = ALLOWED
    return decision


def covers(statement: Json, action: str) -> bool:
    """Whether a statement is about an action."""
    patterns = listed(statement.get("Action") or statement.get("NotAction"))
    return any(_is_like(action.lower(), pattern.lower()) for pattern in patterns) == ("Action" in statement)


def listed(value: Any) -> list[Any]:
    """A policy may give one value in place of a list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _names(statement: Json, request: Request) -> bool:
    named = statement.get("Principal", statement.get("NotPrincipal"))
    if named is None:
        return True
    found = named == "*" or any(
        (kind, name) == ("AWS", "*") or name in request.principals.get(kind, ())
        for kind, names in (named.items() if isinstance(named, dict) else ())
        for name in listed(names)
    )
    return found == ("Principal" in statement)


def _is_on(statement: Json, request: Request) -> bool | None:
    patterns = listed(statement.get("Resource", statement.get("NotResource")))
    if not patterns:
        return True
    if request.resource is None:
        return "Resource" in statement if "*" in patterns else None
    found = any(_is_like(request.resource, _filled(each, request)) for each in patterns)
    return found == ("Resource" in statement)


def _conditions(statement: Json, request: Request) -> list[bool | None]:
    return [
        _holds(test, request.values(key), [_filled(_text(each), request) for each in listed(wanted)])
        for test, keys in statement.get("Condition", {}).items()
        for key, wanted in keys.items()
    ]


def _holds(test: str, values: list[str] | None, wanted: list[str]) -> bool | None:
    if values is None:
        return None
    quantifier, _, name = test.rpartition(":")
    if name == "Null":
        return _text(not values) in wanted
    is_negated, compare = "Not" in name, _COMPARISONS.get(name.removesuffix("IfExists").replace("Not", ""))
    if compare is None:
        return None
    if not values and name.endswith("IfExists"):
        return True
    try:
        results = [any(compare(value, each) for each in wanted) != is_negated for value in values]
    except ValueError:
        return False
    return all(results) if quantifier == "ForAllValues" or (is_negated and not quantifier) else any(results)


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _filled(text: str, request: Request) -> str:
    return _VARIABLE.sub(lambda match: next(iter(request.values(match[1]) or ()), match[0]), text)


def _is_like(text: str, pattern: str) -> bool:
    return bool(_compiled(pattern).fullmatch(text)) if "*" in pattern or "?" in pattern else text == pattern


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))


def _numeric(compare: Callable[[float, float], bool]) -> Callable[[str, str], bool]:
    return lambda value, wanted: compare(float(value), float(wanted))


_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "StringEquals": operator.eq,
    "StringEqualsIgnoreCase": lambda value, wanted: value.lower() == wanted.lower(),
    "Bool": lambda value, wanted: value.lower() == wanted.lower(),
    "StringLike": _is_like,
    "ArnLike": _is_like,
    "ArnEquals": _is_like,
    "IpAddress": lambda value, wanted: ip_address(value) in ip_network(wanted, strict=False),
    "NumericEquals": _numeric(operator.eq),
    "NumericLessThan": _numeric(operator.lt),
    "NumericLessThanEquals": _numeric(operator.le),
    "NumericGreaterThan": _numeric(operator.gt),
    "NumericGreaterThanEquals": _numeric(operator.ge),
}
