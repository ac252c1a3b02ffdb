"""Whether a role's trust policy lets a service or a pod in, and what to change if it does not."""

from collections.abc import Sequence

from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.commands import as_json, iam, runnable
from eksready.analysis.trust import policies
from eksready.analysis.trust.conditions import Test
from eksready.analysis.trust.policies import Principal, Refusal, Request, Statement
from eksready.model.fixes import Fix
from eksready.model.iam import Policy, Role, shown, statements
from eksready.model.unknown import Maybe, Unknown
from eksready.model.wording import some

ASSUME = "sts:AssumeRole"


def names_service(role: Role, service: str) -> Maybe[bool]:
    """Whether some Allow may be for this service, whatever its actions and conditions."""
    if isinstance(role.trust, Unknown):
        return role.trust
    return policies.refusal(_allows_of(role.trust), Request(ASSUME, Principal("Service", service))).names_principal


def _allows_of(document: Policy) -> Policy:
    return {"Statement": [each for each in statements(document) if each.get("Effect") != "Deny"]}


def by_service(role: Role, service: str) -> Answer:
    request = Request(ASSUME, Principal("Service", service))
    found = refusal(role, [request])
    if not isinstance(found, Refusal):
        return True if found is None else found
    statement = {"Effect": "Allow", "Principal": {"Service": service}, "Action": ASSUME}
    return barrier(role, found, f"{ASSUME} to {service}", statement)


def refusal(role: Role, requests: Sequence[Request]) -> Maybe[Refusal] | None:
    """None if the trust policy allows it. ``requests`` are the forms of which the request takes one."""
    if isinstance(role.trust, Unknown):
        return role.trust
    if not statements_of(role):
        return None  # Such a policy is IAM's to refuse.
    answers = [policies.decide([role.trust], each) for each in requests]
    if True in answers:
        return None
    if None in answers:
        return Unknown(f"the trust policy of role {role.name} depends on something that is not known")
    return policies.refusal(role.trust, requests[0])


def barrier(role: Role, found: Refusal, wanted: str, statement: Statement, cause: str = "") -> Barrier:
    """``wanted`` is an action and whom it is for, and ``statement`` one that allows it."""
    if found.denial is not None:
        cause = f"a Deny in the trust policy of role {role.name} refuses {wanted}"
        rest = [each for each in statements_of(role) if each != found.denial]
        fix = rewrite(role, "take it out of that Deny. If that is not meant at all, this removes it", rest)
        return Barrier(cause, fix if role.exhaustive and rest else "take it out of that Deny", role.trust_doubt)
    if found.failed:
        cause = cause or f"role {role.name} allows {wanted} only if {' or '.join(_told(role, x) for x in found.failed)}"
    cause = cause or f"the trust policy of role {role.name} does not allow {wanted}"
    return Barrier(cause, rewrite(role, f"allow {wanted}", [*statements_of(role), statement]), role.trust_doubt)


def statements_of(role: Role) -> list[Statement]:
    return [] if isinstance(role.trust, Unknown) else list(statements(role.trust))


def rewrite(role: Role, advice: str, wanted: Sequence[Statement]) -> Fix:
    """For a role that was read from IAM, with the command that gives it these statements."""
    advice = f"in the trust policy of role {role.name}, {advice}"
    if not role.exhaustive or isinstance(role.trust, Unknown):
        return advice
    document = as_json({**role.trust, "Statement": list(wanted)})
    command = iam("update-assume-role-policy", "--role-name", role.name, "--policy-document", document)
    return runnable(advice, "its assume_role_policy", command)


def _told(role: Role, test: Test) -> str:
    if role.trust_is_secret:
        return "a condition holds, which it does not"
    return shown(f"{test.key} passes {test.operator} {some(test.values, 3)}")
