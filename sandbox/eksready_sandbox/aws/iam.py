"""What a role may do, and who may assume it. Resources are not judged, nor are conditions other than IRSA's subject."""

from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from eksready_sandbox.aws.account import Account
from eksready_sandbox.json_types import Json, dig


def role_name(arn: str) -> str:
    """The name of a role, without its path."""
    return arn.rpartition("/")[2]


def same_principal(one: str, other: str) -> bool:
    """Whether two ARNs name one user or role. A session does not know its role's path."""
    return (one.partition("/")[0], role_name(one)) == (other.partition("/")[0], role_name(other))


def exists(account: Account, role: str) -> bool:
    """Whether IAM knows a role. Hand-written HCL often makes its ARNs up."""
    return account.read("iam", "get_role", RoleName=role_name(role)) is not None


def allows(account: Account, role: str | None, action: str) -> bool:
    """Whether a role may take an action."""
    return role is not None and decide(account, role, action) == "allowed"


def decide(account: Account, role: str, action: str) -> str:
    """`allowed`, `implicitDeny` or `explicitDeny`: by the organization, the role's boundary and its policies."""
    if organization_denies(account, action):
        return "explicitDeny"
    decisions = {_judge(_statements(account, role_name(role)), action), boundary_decision(account, role, action)}
    return next(decision for decision in ("explicitDeny", "implicitDeny", "allowed") if decision in decisions)


def boundary_decision(account: Account, role: str, action: str) -> str | None:
    """None if the role has no permissions boundary."""
    statements = _boundary(account, role)
    return None if statements is None else _judge(statements, action)


def boundary_denies_without_keys(account: Account, role: str, action: str, given: Collection[str]) -> bool:
    """Whether a Deny of the boundary applies only because these are the request's only condition keys.

    A negated test, such as StringNotEquals, holds for a key that is missing.
    """
    keys = {key.lower() for key in given}
    return any(
        each.get("Effect") == "Deny"
        and _covers(each, action)
        and all("Not" in test and keys.isdisjoint(map(str.lower, values)) for test, values in each["Condition"].items())
        for each in _boundary(account, role) or ()
        if each.get("Condition")
    )


def _boundary(account: Account, role: str) -> list[Json] | None:
    reply = account.read("iam", "get_role", RoleName=role_name(role))
    arn = dig(reply, "Role", "PermissionsBoundary", "PermissionsBoundaryArn")
    return _managed_statements(account, arn) if arn else None


def organization_denies(account: Account, action: str) -> bool:
    """Whether a service control policy denies an action to every role."""
    return _covers({"Action": list(account.organization_denies()) or [""]}, action)


def trusts_pod_identity(account: Account, role: str) -> bool:
    """Whether EKS Pod Identity can assume a role."""
    statements = [
        statement
        for statement in _trust(account, role)
        if "pods.eks.amazonaws.com" in _listed(dig(statement, "Principal", "Service"))
    ]
    return all(any(_covers(s, action) for s in statements) for action in ("sts:AssumeRole", "sts:TagSession"))


def trusts_service_account(account: Account, role: str, issuer: str, subject: str) -> bool:
    """Whether a service account's token can assume a role (IRSA)."""
    issuer = issuer.removeprefix("https://")
    providers = account.items("iam", "list_open_id_connect_providers", "OpenIDConnectProviderList")
    ours = {provider["Arn"] for provider in providers if provider["Arn"].endswith(f"/{issuer}")}
    return any(
        ours.intersection(_listed(dig(statement, "Principal", "Federated")))
        and _covers(statement, "sts:AssumeRoleWithWebIdentity")
        and all(
            any(fnmatchcase(subject, pattern) for pattern in _listed(tests.get(f"{issuer}:sub", "*")))
            for tests in statement.get("Condition", {}).values()
        )
        for statement in _trust(account, role)
    )


def profile_role(account: Account, profile: str | None) -> str | None:
    """The role in an instance profile, given by name or ARN."""
    reply = account.read("iam", "get_instance_profile", InstanceProfileName=role_name(profile)) if profile else None
    return next((role["Arn"] for role in dig(reply, "InstanceProfile", "Roles", default=[])), None)


def _trust(account: Account, role: str) -> list[Json]:
    reply = account.read("iam", "get_role", RoleName=role_name(role))
    statements = _listed(dig(reply, "Role", "AssumeRolePolicyDocument", "Statement"))
    return [statement for statement in statements if statement.get("Effect") == "Allow"]


def _judge(statements: Iterable[Json], action: str) -> str:
    matching = [statement for statement in statements if _covers(statement, action)]
    if any(statement.get("Effect") == "Deny" and not statement.get("Condition") for statement in matching):
        return "explicitDeny"
    return "allowed" if any(statement.get("Effect") == "Allow" for statement in matching) else "implicitDeny"


def _managed_statements(account: Account, arn: str) -> list[Json]:
    version = dig(account.read("iam", "get_policy", PolicyArn=arn), "Policy", "DefaultVersionId", default="v1")
    reply = account.read("iam", "get_policy_version", PolicyArn=arn, VersionId=version)
    return _listed(dig(reply, "PolicyVersion", "Document", "Statement"))


def _statements(account: Account, role: str) -> Iterator[Json]:
    for attached in account.items("iam", "list_attached_role_policies", "AttachedPolicies", RoleName=role):
        yield from _managed_statements(account, attached["PolicyArn"])
    for name in account.items("iam", "list_role_policies", "PolicyNames", RoleName=role):
        reply = account.read("iam", "get_role_policy", RoleName=role, PolicyName=name)
        yield from _listed(dig(reply, "PolicyDocument", "Statement"))


def _covers(statement: Json, action: str) -> bool:
    patterns = _listed(statement.get("Action") or statement.get("NotAction"))
    return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns) == ("Action" in statement)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
