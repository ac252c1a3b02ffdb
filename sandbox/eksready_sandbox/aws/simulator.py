"""IAM's policy simulator for roles, which moto lacks.

It decides as the rest of the sandbox does, but for one thing that it shares with AWS's: it has only the condition keys
that it is given, and so can deny what a real request is allowed.
"""

from typing import Any

from moto.core.responses import ActionResult
from moto.iam.responses import IamResponse

from eksready_sandbox.aws import iam
from eksready_sandbox.aws.account import Account
from eksready_sandbox.aws.policies import ALLOWED, EXPLICIT_DENY
from eksready_sandbox.json_types import Json


def serve(account: Account) -> None:
    """Have moto answer SimulatePrincipalPolicy."""

    def simulate(response: Any) -> ActionResult:
        role = response._get_param("PolicySourceArn")
        response.backend.get_role(iam.role_name(role))  # Raises NoSuchEntity.
        keys = [each["ContextKeyName"] for each in response._get_param("ContextEntries", [])]
        results = [_result(account, role, action, keys) for action in response._get_param("ActionNames", [])]
        return ActionResult({"EvaluationResults": results, "IsTruncated": False})

    response_class: Any = IamResponse
    response_class.simulate_principal_policy = simulate


def _result(account: Account, role: str, action: str, keys: list[str]) -> Json:
    result: Json = {
        "EvalActionName": action,
        "EvalResourceName": "*",
        "EvalDecision": iam.decide(account, role, action),
        "OrganizationsDecisionDetail": {"AllowedByOrganizations": not iam.organization_denies(account, action)},
    }
    if iam.boundary_denies_without_keys(account, role, action, keys):
        result["EvalDecision"] = EXPLICIT_DENY
        result["PermissionsBoundaryDecisionDetail"] = {"AllowedByPermissionsBoundary": False}
    elif boundary := iam.boundary_decision(account, role, action):
        result["PermissionsBoundaryDecisionDetail"] = {"AllowedByPermissionsBoundary": boundary == ALLOWED}
    return result
