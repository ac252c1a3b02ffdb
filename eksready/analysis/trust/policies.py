"""Whether IAM policies allow a request: True, False, or None where what is not known could make it either.

It serves trust, permission and key policies. Boundaries and an organisation's policies only take away, so False stands
whatever they say.
"""

from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import Any, NamedTuple

from eksready.analysis.logic import every, negated, some
from eksready.analysis.trust import conditions
from eksready.analysis.trust.conditions import Context, Test
from eksready.analysis.trust.patterns import Truth, equals, is_like
from eksready.frozen import frozen
from eksready.model.iam import GAP, PROVIDER_PATH, Policy, statements, strings

Statement = Mapping[str, Any]

NO_RESOURCE = "*"
"""The resource of an action that takes none, such as ``ec2:DescribeInstances``."""


class Principal(NamedTuple):
    kind: str
    """``Service``, ``Federated`` or ``AWS``."""
    name: str


@frozen
class Request:
    action: str
    principal: Principal | None = None
    """None for a role's own policies, which name no principal."""
    resource: str = GAP
    context: Context = field(default_factory=Context)


class Refusal(NamedTuple):
    """Why policies that do not allow a request do not."""

    denial: Statement | None = None
    names_principal: bool = False
    """Some Allow is for the principal."""
    failed: tuple[Test, ...] = ()
    """The first test that fails, of each Allow that is for the principal and the action."""


def decide(documents: Iterable[Policy], request: Request) -> Truth:
    found = [each for document in documents for each in statements(document)]
    allowed = some(_has_effect(each, "Allow", request) for each in found)
    return every((allowed, negated(is_denied(found, request))))


def is_denied(found: Iterable[Statement], request: Request) -> Truth:
    return some(_has_effect(each, "Deny", request) for each in found)


def refusal(document: Policy, request: Request) -> Refusal:
    found = list(statements(document))
    if denial := next((each for each in found if _has_effect(each, "Deny", request)), None):
        return Refusal(denial)
    named = [x for x in found if x.get("Effect") != "Deny" and is_for(x, request.principal) is not False]
    tested = (conditions.tests(x.get("Condition")) for x in named if covers(x, request.action) is not False)
    failed = ([x for x in each if conditions.passes(x, request.context) is False] for each in tested)
    return Refusal(None, bool(named), tuple(each[0] for each in failed if each))


def _has_effect(statement: Statement, effect: str, request: Request) -> Truth:
    truth = every((equals(str(statement.get("Effect")), effect), covers(statement, request.action)))
    if truth is False:
        return False
    tests = (conditions.passes(each, request.context) for each in conditions.tests(statement.get("Condition")))
    return every((truth, is_for(statement, request.principal), _reaches(statement, request), *tests))


def covers(statement: Statement, action: str) -> Truth:
    element = "NotAction" if "NotAction" in statement else "Action"
    listed = some(is_like(each.lower(), action.lower()) for each in strings(statement.get(element)))
    return listed if element == "Action" else negated(listed)


def is_for(statement: Statement, principal: Principal | None) -> Truth:
    if principal is None:
        return True
    if "NotPrincipal" not in statement:
        return _lists(statement.get("Principal"), principal)
    # A Deny spares a role only if it lists the role's account and session too.
    listed = _lists(statement["NotPrincipal"], principal)
    return None if listed and principal.kind == "AWS" else negated(listed)


def _lists(element: object, principal: Principal) -> Truth:
    if not isinstance(element, Mapping):
        return some(equals(each, "*") for each in strings(element))
    return some(_names(str(kind), name, principal) for kind, names in element.items() for name in strings(names))


def _names(kind: str, name: str, principal: Principal) -> Truth:
    if equals(name, "*") is not False:
        return True if name == "*" and kind in (principal.kind, "*") else None
    if PROVIDER_PATH in name and PROVIDER_PATH in principal.name:
        # A role's providers are in its own account, so an account that is not known is no reason for doubt.
        (home, issuer), (own_home, own) = name.split(PROVIDER_PATH, 1), principal.name.split(PROVIDER_PATH, 1)
        return every((equals(kind, principal.kind), equals(home, own_home) is not False, equals(issuer, own)))
    # Some services' names end in .cn in China's regions.
    return every((equals(kind, principal.kind), equals(name.removesuffix(".cn"), principal.name)))


def _reaches(statement: Statement, request: Request) -> Truth:
    element = "NotResource" if "NotResource" in statement else "Resource"
    if element not in statement:
        return True if request.principal else None  # A trust policy is about its own role.
    listed = some(_is_resource(each, request.resource) for each in strings(statement[element]))
    return listed if element == "Resource" else negated(listed)


def _is_resource(pattern: str, resource: str) -> Truth:
    if resource == NO_RESOURCE and pattern != "*":
        return False if "/" in pattern else None
    return is_like(conditions.without_variables(pattern), resource)
