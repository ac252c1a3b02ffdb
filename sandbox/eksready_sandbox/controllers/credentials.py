"""Which role a pod gets, and whether its containers can run with that role."""

from collections.abc import Collection
from dataclasses import dataclass

from eksready_sandbox.aws import iam, trust
from eksready_sandbox.controllers import paths
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.objects import is_ready

POD_IDENTITY_VARIABLE = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
IRSA_VARIABLE = "AWS_ROLE_ARN"
_NO_CREDENTIALS = "get identity: get credentials: failed to refresh cached credentials,"


@dataclass(frozen=True)
class Crash:
    """Why a container exits."""

    message: str
    """Its termination message."""
    event: tuple[str, str] | None = None
    """The reason and the message of a warning about its pod."""


class _CallError(Exception):
    """What the AWS SDK in a container would return."""


def crash(context: Context, pod: Json, host: Host, neighbours: Collection[str]) -> Crash | None:
    """Why a pod's container exits, if it does. `neighbours` are the service accounts of its node's running pods."""
    service_account = pod["spec"].get("serviceAccountName")
    if service_account == "ebs-csi-controller-sa":
        if error := _call_error(context, pod, host, neighbours, "DescribeAvailabilityZones"):
            return Crash(f"Failed health check (verify network connection and IAM credentials): {error}")
    elif service_account == "aws-node" and context.settings.check_node_role:
        for operation in (
            "DescribeNetworkInterfaces",
            "AssignIpv6Addresses" if context.cluster.is_ipv6 else "AssignPrivateIpAddresses",
        ):
            error = _call_error(context, pod, host, neighbours, operation)
            if error and "UnauthorizedOperation" in error:
                text = f"Unauthorized operation: failed to call ec2:{operation} due to missing permissions."
                return Crash(error, ("MissingIAMPermissions", text))
            # Once it has started, it has addresses in hand and outlasts an outage of the network.
            if error and not (is_ready(pod) and error.endswith(paths.TIMEOUT)):
                return Crash(f"Checking for IPAM connectivity... {error}")
    return None


def _call_error(context: Context, pod: Json, host: Host, neighbours: Collection[str], operation: str) -> str | None:
    lead, action, region = f"operation error EC2: {operation},", f"ec2:{operation}", context.cluster.region
    try:
        role = _role(context, pod, host, neighbours)
    except _CallError as error:
        return f"{lead} {_NO_CREDENTIALS} {error}"
    if not paths.reaches_service(context, host, "ec2"):
        return f"{lead} {_timeout(f'ec2.{region}.amazonaws.com')}"
    resource = "*" if operation.startswith("Describe") else None
    if role and not iam.allows(context.world.account, role, action, resource, region):
        return f"{lead} api error UnauthorizedOperation: User: {role} is not authorized to perform: {action}"
    return None


def _role(context: Context, pod: Json, host: Host, neighbours: Collection[str]) -> str | None:
    """In the order of the SDKs' default chain, which stops at the first source that is set up."""
    namespace, name = pod["metadata"]["namespace"], pod["spec"]["serviceAccountName"]
    env: dict[str, str] = {v["name"]: v.get("value", "") for v in pod["spec"]["containers"][0].get("env", [])}
    if role := env.get(IRSA_VARIABLE):
        return _web_identity(context, host, role, f"system:serviceaccount:{namespace}:{name}")
    if POD_IDENTITY_VARIABLE in env:
        if not (host.auto or "eks-pod-identity-agent" in neighbours):
            raise _CallError(f'failed to load credentials, Get "{env[POD_IDENTITY_VARIABLE]}": connection refused')
        return _pod_identity(context, host, namespace, name)
    # Fargate has no instance metadata, and Auto Mode keeps pods away from it.
    hops = 1 if pod["spec"].get("hostNetwork") else 2
    if host.machine is None or host.auto or not context.world.fleet.serves_metadata(host.machine, hops):
        raise _CallError("no EC2 IMDS role found, operation error ec2imds: GetMetadata, context deadline exceeded")
    return host.role


def _web_identity(context: Context, host: Host, role: str, subject: str) -> str:
    cluster, lead = context.cluster, "failed to retrieve credentials, operation error STS: AssumeRoleWithWebIdentity,"
    if not paths.reaches_service(context, host, "sts"):
        raise _CallError(f"{lead} {_timeout(f'sts.{cluster.region}.amazonaws.com')}")
    issuer = cluster.document["identity"]["oidc"]["issuer"]
    if refusal := trust.web_identity_refusal(context.world.account, role, issuer, subject):
        raise _CallError(f"{lead} api error {refusal}")
    return role


def _pod_identity(context: Context, host: Host, namespace: str, name: str) -> str:
    account, cluster = context.world.account, context.cluster
    arn, association = cluster.document["arn"], cluster.association_for(namespace, name)
    lead = (
        "failed to load credentials, unable to fetch credentials from EKS Auth: "
        "operation error EKS Auth: AssumeRoleForPodIdentity,"
    )
    if not paths.reaches_service(context, host, "eks-auth"):
        raise _CallError(f"{lead} {_timeout(f'eks-auth.{cluster.region}.api.aws')}")
    if not paths.role_allows(context, host, action := "eks-auth:AssumeRoleForPodIdentity", arn):
        raise _CallError(f"{lead} AccessDeniedException: User: {host.role} is not authorized to perform: {action}")
    if association is None:
        raise _CallError(f"{lead} ResourceNotFoundException: The token has no associated Pod Identity.")
    role, target = association["roleArn"], association.get("targetRoleArn")
    tagged = not association["disableSessionTags"]
    if not trust.trusts_pod_identity(account, role, arn, namespace, name, tagged=tagged):
        raise _CallError(f"{lead} AccessDeniedException: EKS does not have permissions to assume the associated role.")
    if target and not trust.trusts_role(account, target, role, tagged=tagged):
        raise _CallError(f"{lead} AccessDeniedException: {role} is not authorized to assume the target role {target}")
    return str(target or role)


def _timeout(host: str) -> str:
    return f'request send failed, Post "https://{host}/": {paths.TIMEOUT}'
