"""What an access entry of each type may have."""

from eksready_sandbox.eks.errors import invalid_parameter
from eksready_sandbox.json_types import Json

_RESERVED_PREFIXES = ("system:", "eks:", "aws:", "amazon:", "iam:")
# Auto Mode's type, EC2, does take a policy.
_WITHOUT_POLICIES = ("EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX")


def check_principal(kind: str, principal: str) -> None:
    """Judge whom a new entry is for."""
    if ":role/aws-service-role/" in principal:
        raise invalid_parameter(
            "The caller is not allowed to modify access entries with a principalArn value of a Service Linked Role"
        )
    if kind != "STANDARD" and ":role/" not in principal:
        raise invalid_parameter(f"AccessEntry principalArn must be IAM role when using the type {kind}")


def check_identity(kind: str, given: Json) -> None:
    """Judge the `kubernetesGroups` and the `username` that a request sets."""
    for field in ("kubernetesGroups", "username"):
        if kind != "STANDARD" and given.get(field):
            raise invalid_parameter(
                f'The specified {field} is invalid: setting {field} is not allowed when the type is "{kind}"'
            )
    for prefix in _RESERVED_PREFIXES:
        for group in given.get("kubernetesGroups", []):
            if group.startswith(prefix):
                raise invalid_parameter(f"The kubernetes group name {group} is invalid, it cannot start with {prefix}")
        if given.get("username", "").startswith(prefix):
            raise invalid_parameter(f"The username must not begin with {prefix}")


def check_association(kind: str, policy_arn: str, scope: Json) -> None:
    """Judge a policy and its scope for an entry of this type."""
    if kind in _WITHOUT_POLICIES:
        raise invalid_parameter('This operation can only be performed on Access Entries with a type of "STANDARD".')
    if ":cluster-access-policy/" not in policy_arn:
        raise invalid_parameter("The policyArn parameter format is not valid")
    if scope.get("type") not in ("cluster", "namespace"):
        raise invalid_parameter("The type of an accessScope must be cluster or namespace")
    if scope["type"] == "namespace" and not scope.get("namespaces"):
        raise invalid_parameter("At least 1 namespace must be provided if the type is set as namespace")
    if scope["type"] == "cluster" and scope.get("namespaces"):
        raise invalid_parameter("accessScope should not include namespaces if the type is not set as namespace")
