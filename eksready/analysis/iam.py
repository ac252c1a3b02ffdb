"""Whether a role allows an action.

Resources and conditions are not evaluated. An Allow counts whatever its scope, and a Deny only when it has none, so
"no" is the answer that can be relied on.
"""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from eksready.catalogue import policies
from eksready.model.iam import Role, statements, strings
from eksready.model.unknown import Maybe, Unknown


def allows(role: Maybe[Role], action: str) -> Maybe[bool]:
    if isinstance(role, Unknown):
        return role
    allowed = _by_its_policies(role, action)
    if allowed is True and action in role.overruled:
        return Unknown(f"{role.overruled[action]} may deny {action} to role {role.name}")
    return allowed


def _by_its_policies(role: Role, action: str) -> Maybe[bool]:
    about = [each for document in role.documents for each in statements(document) if _covers(each, action)]
    if any(each.get("Effect") == "Deny" and _is_unconditional(each) for each in about):
        return False
    if any(each.get("Effect") == "Allow" for each in about):
        return True
    if any(_managed_allows(name, action) for name in role.managed):
        return True
    if unlisted := [name for name in role.managed if policies.managed(name) is None]:
        return Unknown(f"what the policy {unlisted[0]} of role {role.name} allows is not known")
    return Unknown(role.unread) if role.unread else False


@cache
def _managed_allows(name: str, action: str) -> bool:
    policy = policies.managed(name)
    return policy is not None and any(_covers(each, action) for each in policy.allows)


def missing(role: Maybe[Role], actions: Iterable[str]) -> Maybe[tuple[str, ...]]:
    """The actions that are surely not allowed. Unknown if there is none, and some are not known."""
    answers = {action: allows(role, action) for action in actions}
    refused = tuple(action for action, answer in answers.items() if answer is False)
    return refused or next((answer for answer in answers.values() if isinstance(answer, Unknown)), ())


def trusts(role: Role, kind: str, principal: str) -> Maybe[bool]:
    """Whether a principal of this kind (Service or Federated) that matches the pattern may assume the role."""
    named = role.principals(kind)
    return named if isinstance(named, Unknown) else any(x == "*" or fnmatchcase(x, principal) for x in named)


def _covers(statement: Mapping[str, Any], action: str) -> bool:
    if "NotAction" in statement:
        return not _matches(strings(statement["NotAction"]), action)
    return _matches(strings(statement.get("Action")), action)


def _matches(patterns: Iterable[str], action: str) -> bool:
    # IAM knows * and ? only, and ignores case.
    wanted = action.lower()
    return any(
        fnmatchcase(wanted, each.replace("[", "[[]")) if "*" in each or "?" in each else each == wanted
        for each in map(str.lower, patterns)
    )


def _is_unconditional(statement: Mapping[str, Any]) -> bool:
    return not statement.get("Condition") and "*" in strings(statement.get("Resource"))
