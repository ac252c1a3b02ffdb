"""IAM's policy simulator for roles, which moto lacks. It decides as the rest of the sandbox does."""

from typing import Any

from moto.core.responses import ActionResult
from moto.iam.responses import IamResponse

from eksready_sandbox.aws import iam
from eksready_sandbox.aws.account import Account
from eksready_sandbox.json_types import Json


def serve(account: Account) -> None:
    """Have moto answer SimulatePrincipalPolicy."""

    def simulate(response: Any) -> ActionResult:
        role = response._get_param("PolicySourceArn")
        response.backend.get_role(iam.role_name(role))  # Raises NoSuchEntity.
        results = [_result(account, role, action) for action in response._get_param("ActionNames", [])]
        return ActionResult({"EvaluationResults": results, "IsTruncated": False})

    response_class: Any = IamResponse
    response_class.simulate_principal_policy = simulate


def _result(account: Account, role: str, action: str) -> Json:
    result: Json = {
        "EvalActionName": action,
        "EvalResourceName": "*",
        "EvalDecision": iam.decide(account, role, action),
        "OrganizationsDecisionDetail": {"AllowedByOrganizations": not iam.organization_denies(account, action)},
    }
    if boundary := iam.boundary_decision(account, role, action):
        result["PermissionsBoundaryDecisionDetail"] = {"AllowedByPermissionsBoundary": boundary == "allowed"}
    return result
