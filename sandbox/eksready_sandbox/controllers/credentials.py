"""Which role a pod gets, and what AWS says to a call that it makes."""

from collections.abc import Mapping
from dataclasses import dataclass

from eksready_sandbox.aws import iam, trust
from eksready_sandbox.controllers import paths
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.objects import is_ready, labels_of, variables_of

POD_IDENTITY_VARIABLE = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
IRSA_VARIABLE = "AWS_ROLE_ARN"
REGION_VARIABLES = ("AWS_DEFAULT_REGION", "AWS_REGION")
NO_METADATA = "operation error ec2imds: GetMetadata, context deadline exceeded"
_NO_CREDENTIALS = "get identity: get credentials: failed to refresh cached credentials,"
_SDK_NAMES = {"elasticloadbalancing": "Elastic Load Balancing v2"}


@dataclass(frozen=True)
class Call:
    """What IAM is asked about a call. A resource of None is not judged."""

    action: str
    resource: str | None = "*"
    keys: iam.Keys = ()
    is_sent: bool = True
    """False for a permission that another call needs, such as iam:PassRole."""

    @property
    def service(self) -> str:
        return self.action.partition(":")[0]

    @property
    def lead(self) -> str:
        """How the SDK begins its error."""
        return f"operation error {_SDK_NAMES.get(self.service, self.service.upper())}: {self.action.partition(':')[2]},"


def request_tags(tags: Mapping[str, str]) -> iam.Keys:
    """The condition keys of a call that sets these tags."""
    return tuple((f"aws:RequestTag/{key}", value) for key, value in tags.items())


def resource_tags(tags: Mapping[str, str]) -> iam.Keys:
    """The condition keys of a call about a resource that has these tags."""
    return tuple((f"aws:ResourceTag/{key}", value) for key, value in tags.items())


class _CallError(Exception):
    """What the AWS SDK in a container would return."""


def call_error(context: Context, pod: Json, host: Host, *calls: Call, by_name: bool = False) -> str | None:
    """Why the first of a pod's calls to fail does so. With `by_name`, the pod must also look each service up."""
    try:
        role = _role(context, pod, host)
    except _CallError as error:
        return f"{calls[0].lead} {_NO_CREDENTIALS} {error}"
    region, has_dns = context.cluster.region, not by_name or _has_name_server(context, pod, host)
    for call in calls:
        name = "iam.amazonaws.com" if call.service == "iam" else f"{call.service}.{region}.amazonaws.com"
        if not has_dns:
            return f'{call.lead} request send failed, Post "https://{name}/": dial tcp: lookup {name}: i/o timeout'
        if call.is_sent and not paths.reaches_service(context, host, call.service):
            return f"{call.lead} {_timeout(name)}"
        if role and not iam.allows(context.world.account, role, call.action, call.resource, region, call.keys):
            code = "UnauthorizedOperation" if call.service == "ec2" else "AccessDenied"
            return f"{call.lead} api error {code}: User: {role} is not authorized to perform: {call.action}"
    return None


def has_metadata(context: Context, pod: Json, host: Host) -> bool:
    """Fargate has no instance metadata, and Auto Mode keeps pods away from it."""
    hops = 1 if pod["spec"].get("hostNetwork") else 2
    return host.machine is not None and not host.auto and context.world.fleet.serves_metadata(host.machine, hops)


def _has_name_server(context: Context, pod: Json, host: Host) -> bool:
    """A pod asks CoreDNS, unless its policy sends it to the VPC's resolver. Auto Mode's nodes have their own."""
    policy = pod["spec"]["dnsPolicy"]
    asks_cluster = policy == "ClusterFirstWithHostNet" if pod["spec"].get("hostNetwork") else "ClusterFirst" in policy
    servers = (each for each in context.pods.all() if labels_of(each).get("k8s-app") == "kube-dns")
    return not asks_cluster or host.auto or any(map(is_ready, servers))


def _role(context: Context, pod: Json, host: Host) -> str | None:
    """In the order of the SDKs' default chain, which stops at the first source that is set up."""
    namespace, name = pod["metadata"]["namespace"], pod["spec"]["serviceAccountName"]
    env = variables_of(pod["spec"]["containers"][0])
    if "AWS_ACCESS_KEY_ID" in env:
        return None  # Whose keys they are is not looked into.
    if role := env.get(IRSA_VARIABLE):
        return _web_identity(context, host, role, f"system:serviceaccount:{namespace}:{name}")
    if POD_IDENTITY_VARIABLE in env:
        if not (host.auto or "eks-pod-identity-agent" in host.running):
            raise _CallError(f'failed to load credentials, Get "{env[POD_IDENTITY_VARIABLE]}": connection refused')
        return _pod_identity(context, host, namespace, name)
    if not has_metadata(context, pod, host):
        raise _CallError(f"no EC2 IMDS role found, {NO_METADATA}")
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
