"""What a role may do: by its policies, its boundary and the organization."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from eksready_sandbox.aws.account import Account, remembered
from eksready_sandbox.aws.policies import ALLOWED, EXPLICIT_DENY, IMPLICIT_DENY, Request, covers, judge, listed
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import Json, dig

Keys = tuple[tuple[str, str], ...]
"""The condition keys that are particular to one call."""


def role_name(arn: str) -> str:
    """The name of a role, without its path."""
    return arn.rpartition("/")[2]


def same_principal(one: str, other: str) -> bool:
    """Whether two ARNs name one user or role. A session does not know its role's path."""
    return (one.partition("/")[0], role_name(one)) == (other.partition("/")[0], role_name(other))


def find_role(account: Account, role: str) -> Json | None:
    """What GetRole says of the role with this ARN, if it exists."""
    found: Json | None = dig(account.read("iam", "get_role", RoleName=role_name(role)), "Role") if role else None
    return found if found and same_principal(found["Arn"], role) else None


def allows(
    account: Account,
    role: str | None,
    action: str,
    resource: str | None = None,
    region: str | None = None,
    keys: Keys = (),
) -> bool:
    """Whether a role may take an action. One that takes no resource has the resource `*`."""
    return role is not None and decide(account, role, action, resource, region, keys) == ALLOWED


@remembered
def decide(
    account: Account, role: str, action: str, resource: str | None = None, region: str | None = None, keys: Keys = ()
) -> str:
    """`allowed`, `implicitDeny` or `explicitDeny`. A resource or a region that is not given is not judged."""
    if organization_denies(account, action):
        return EXPLICIT_DENY
    request, boundary = request_of(account, role, action, resource, region), _boundary(account, role)
    request = replace(request, keys={**request.keys, **dict(keys)})
    decisions = {judge(_statements(account, role_name(role)), request)}
    if boundary is not None:
        decisions.add(judge(boundary, request))
    return next(decision for decision in (EXPLICIT_DENY, IMPLICIT_DENY, ALLOWED) if decision in decisions)


def request_of(account: Account, role: str, action: str, resource: str | None, region: str | None) -> Request:
    """A role's request, as its own policies and a resource's see it."""
    arn = dig(find_role(account, role), "Arn", default=role)
    keys = {"aws:PrincipalArn": arn, "aws:PrincipalAccount": ACCOUNT_ID, "aws:SecureTransport": "true"}
    if region:
        keys["aws:RequestedRegion"] = region
        if action.startswith("ec2:"):
            keys["ec2:Region"] = region
    return Request(action, resource, {"AWS": (arn, ACCOUNT_ID, f"arn:aws:iam::{ACCOUNT_ID}:root")}, keys)


def boundary_decision(account: Account, role: str, action: str) -> str | None:
    """None if the role has no permissions boundary."""
    statements = _boundary(account, role)
    return None if statements is None else judge(statements, request_of(account, role, action, None, None))


def boundary_denies_without_keys(account: Account, role: str, action: str, given: Collection[str]) -> bool:
    """Whether a Deny of the boundary applies only because these are the request's only condition keys.

    A negated test, such as StringNotEquals, holds for a key that is missing.
    """
    keys = {key.lower() for key in given}
    return any(
        each.get("Effect") == "Deny"
        and covers(each, action)
        and all("Not" in test and keys.isdisjoint(map(str.lower, values)) for test, values in each["Condition"].items())
        for each in _boundary(account, role) or ()
        if each.get("Condition")
    )


def organization_denies(account: Account, action: str) -> bool:
    """Whether a service control policy denies an action to every role."""
    return covers({"Action": list(account.organization_denies()) or [""]}, action)


def profile_role(account: Account, profile: str | None) -> str | None:
    """The role in an instance profile, given by name or ARN."""
    reply = account.read("iam", "get_instance_profile", InstanceProfileName=role_name(profile)) if profile else None
    return next((role["Arn"] for role in dig(reply, "InstanceProfile", "Roles", default=[])), None)


def _boundary(account: Account, role: str) -> list[Json] | None:
    arn = dig(find_role(account, role), "PermissionsBoundary", "PermissionsBoundaryArn")
    return _managed_statements(account, arn) if arn else None


def _managed_statements(account: Account, arn: str) -> list[Json]:
    version = dig(account.read("iam", "get_policy", PolicyArn=arn), "Policy", "DefaultVersionId", default="v1")
    reply = account.read("iam", "get_policy_version", PolicyArn=arn, VersionId=version)
    return listed(dig(reply, "PolicyVersion", "Document", "Statement"))


def _statements(account: Account, role: str) -> Iterator[Json]:
    for attached in account.items("iam", "list_attached_role_policies", "AttachedPolicies", RoleName=role):
        yield from _managed_statements(account, attached["PolicyArn"])
    for name in account.items("iam", "list_role_policies", "PolicyNames", RoleName=role):
        reply = account.read("iam", "get_role_policy", RoleName=role, PolicyName=name)
        yield from listed(dig(reply, "PolicyDocument", "Statement"))
