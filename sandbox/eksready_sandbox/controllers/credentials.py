"""Which role a pod gets, and whether its containers can start with that role."""

from collections.abc import Collection

from eksready_sandbox.aws import iam
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.json_types import Json

POD_IDENTITY_VARIABLE = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
IRSA_VARIABLE = "AWS_ROLE_ARN"


def crash_reason(context: Context, pod: Json, host: Host, neighbours: Collection[str]) -> str | None:
    """Why a pod's container exits, if it does. `neighbours` are the service accounts of its node's running pods."""
    actions = _needed_actions(context, pod["spec"].get("serviceAccountName"))
    if not actions:
        return None
    role = _role(context, pod, host, neighbours)
    if role is None:
        return f"{actions[0]} failed: failed to refresh cached credentials"
    for action in actions:
        if not iam.allows(context.world.account, role, action):
            return f"UnauthorizedOperation: {role} is not authorized to perform: {action}"
    return None


def _needed_actions(context: Context, service_account: str | None) -> tuple[str, ...]:
    if service_account == "ebs-csi-controller-sa":
        return ("ec2:DescribeAvailabilityZones",)
    if service_account == "aws-node" and context.settings.check_node_role:
        is_ipv6 = context.cluster.document["kubernetesNetworkConfig"]["ipFamily"] == "ipv6"
        return (
            "ec2:DescribeNetworkInterfaces",
            "ec2:AssignIpv6Addresses" if is_ipv6 else "ec2:AssignPrivateIpAddresses",
        )
    return ()


def _role(context: Context, pod: Json, host: Host, neighbours: Collection[str]) -> str | None:
    account, namespace, name = context.world.account, pod["metadata"]["namespace"], pod["spec"]["serviceAccountName"]
    env: dict[str, str] = {v["name"]: v.get("value", "") for v in pod["spec"]["containers"][0].get("env", [])}
    if POD_IDENTITY_VARIABLE in env:
        association = context.cluster.association_for(namespace, name)
        if association is None or not (host.auto or "eks-pod-identity-agent" in neighbours):
            return None
        if context.settings.check_node_role and not iam.allows(account, host.role, "eks-auth:AssumeRoleForPodIdentity"):
            return None
        if not iam.trusts_pod_identity(account, association["roleArn"]):
            return None
        return str(association.get("targetRoleArn") or association["roleArn"])
    if role := env.get(IRSA_VARIABLE):
        issuer, subject = (
            context.cluster.document["identity"]["oidc"]["issuer"],
            f"system:serviceaccount:{namespace}:{name}",
        )
        return role if iam.trusts_service_account(account, role, issuer, subject) else None
    return None if host.auto else host.role  # Auto Mode keeps pods away from the instance's role.
