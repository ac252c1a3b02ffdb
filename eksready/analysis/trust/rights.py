"""Whether a role's own policies let it call an action.

Which resources a caller will touch, and most keys of its requests, are not known. So "yes" means that some call may be
allowed, and "no" is the answer that can be relied on.
"""

from collections.abc import Iterable
from functools import cache

from eksready.analysis.trust import policies
from eksready.analysis.trust.conditions import Context
from eksready.analysis.trust.policies import NO_RESOURCE, Request
from eksready.catalogue.policies import managed
from eksready.model.iam import GAP, Role, statements
from eksready.model.unknown import Maybe, Unknown

_WITHOUT_RESOURCE = ("ecr:GetAuthorizationToken", "ec2:DescribeInstances", "ec2:DescribeAvailabilityZones")


def allows(role: Maybe[Role], action: str, region: str = "") -> Maybe[bool]:
    """``region`` is where the call is made, if that is known."""
    if isinstance(role, Unknown):
        return role
    allowed = _by_its_policies(role, _request(action, region))
    if allowed is True and action in role.overruled:
        return Unknown(f"{role.overruled[action]} may deny {action} to role {role.name}")
    return allowed


def missing(role: Maybe[Role], actions: Iterable[str], region: str = "") -> Maybe[tuple[str, ...]]:
    """The actions that are surely not allowed. Unknown if there is none, and some are not known."""
    answers = {action: allows(role, action, region) for action in actions}
    refused = tuple(action for action, answer in answers.items() if answer is False)
    return refused or next((answer for answer in answers.values() if isinstance(answer, Unknown)), ())


def denies(role: Role, action: str, region: str = "") -> bool:
    """Whether a Deny applies, so that no further policy would help."""
    found = (each for document in role.documents for each in statements(document))
    return policies.is_denied(found, _request(action, region)) is True


def _request(action: str, region: str) -> Request:
    # Route 53 is called in one region, wherever the caller is.
    keys = {"aws:RequestedRegion": (region,)} if region and not action.startswith("route53:") else {}
    return Request(action, resource=NO_RESOURCE if action in _WITHOUT_RESOURCE else GAP, context=Context(keys))


def _by_its_policies(role: Role, request: Request) -> Maybe[bool]:
    if policies.is_denied((each for document in role.documents for each in statements(document)), request):
        return False
    if any(_managed_allows(name, request.action) for name in role.managed):
        return True
    if policies.decide(role.documents, request) is not False:
        return True
    if unlisted := [name for name in role.managed if managed(name) is None]:
        return Unknown(f"what the policy {unlisted[0]} of role {role.name} allows is not known")
    return Unknown(role.unread) if role.unread else False


@cache
def _managed_allows(name: str, action: str) -> bool:
    policy = managed(name)
    return policy is not None and any(policies.covers(each, action) for each in policy.allows)
