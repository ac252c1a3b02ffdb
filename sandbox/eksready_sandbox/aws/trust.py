"""Who may assume a role: a service, a service account's token, Pod Identity, or another role."""

from dataclasses import replace

from eksready_sandbox.aws import iam
from eksready_sandbox.aws.account import Account, remembered
from eksready_sandbox.aws.policies import ALLOWED, EXPLICIT_DENY, IMPLICIT_DENY, Request, judge, listed
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import dig

STS_AUDIENCE = "sts.amazonaws.com"


@remembered
def trusts_service(account: Account, role: str, service: str) -> bool:
    """Whether a service, such as `ec2.amazonaws.com`, can assume a role."""
    request = Request("sts:AssumeRole", principals={"Service": (service,)}, keys={"aws:SourceAccount": ACCOUNT_ID})
    return _decide(account, role, request) == ALLOWED


@remembered
def web_identity_refusal(
    account: Account, role: str, issuer: str, subject: str, audience: str = STS_AUDIENCE
) -> str | None:
    """STS's error for a service account's token (IRSA), or None if the token can assume the role."""
    host = issuer.removeprefix("https://")
    arn = f"arn:aws:iam::{ACCOUNT_ID}:oidc-provider/{host}"
    provider = account.read("iam", "get_open_id_connect_provider", OpenIDConnectProviderArn=arn)
    if provider is None:
        return f"InvalidIdentityToken: No OpenIDConnect provider found in your account for https://{host}"
    if audience not in provider.get("ClientIDList", []):
        return "InvalidIdentityToken: Incorrect token audience"
    keys = {f"{host}:sub": subject, f"{host}:aud": audience, f"{host}:oaud": audience, "aws:SecureTransport": "true"}
    request = Request("sts:AssumeRoleWithWebIdentity", None, {"Federated": (arn,)}, keys, has_all_keys=True)
    if _decide(account, role, request) != ALLOWED:
        return "AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity"
    return None


@remembered
def trusts_pod_identity(
    account: Account, role: str, cluster_arn: str, namespace: str, service_account: str, *, tagged: bool = True
) -> bool:
    """Whether EKS Pod Identity can assume a role for a service account. Without session tags, it is not `tagged`."""
    tags = {
        "eks-cluster-arn": cluster_arn,
        "eks-cluster-name": cluster_arn.rpartition("/")[2],
        "kubernetes-namespace": namespace,
        "kubernetes-service-account": service_account,
    }
    keys: dict[str, str | tuple[str, ...]] = {
        "aws:SourceAccount": ACCOUNT_ID,
        "aws:SourceArn": cluster_arn,
        "aws:SecureTransport": "true",
    }
    if tagged:
        keys |= {f"aws:RequestTag/{name}": value for name, value in tags.items()}
        keys["aws:TagKeys"] = (*tags, "kubernetes-pod-name", "kubernetes-pod-uid")
    principals = {"Service": ("pods.eks.amazonaws.com",)}
    return all(
        _decide(account, role, Request(action, None, principals, keys, has_all_keys=True)) == ALLOWED
        for action in _actions(tagged=tagged)
    )


@remembered
def trusts_role(account: Account, role: str, caller: str, *, tagged: bool = False) -> bool:
    """Whether one role can assume another. Trust in the whole account leaves it to the caller's own policies."""

    def allows(action: str) -> bool:
        request = iam.request_of(account, caller, action, role, None)
        own = iam.decide(account, caller, action, role)
        by_name = replace(request, principals={"AWS": request.principals["AWS"][:1]})
        if own == EXPLICIT_DENY or _decide(account, role, request) != ALLOWED:
            return False
        return own == ALLOWED or _decide(account, role, by_name) == ALLOWED

    return all(map(allows, _actions(tagged=tagged)))


def _actions(*, tagged: bool) -> tuple[str, ...]:
    return ("sts:AssumeRole", "sts:TagSession") if tagged else ("sts:AssumeRole",)


def _decide(account: Account, role: str, request: Request) -> str:
    found = iam.find_role(account, role)
    return judge(listed(dig(found, "AssumeRolePolicyDocument", "Statement")), request) if found else IMPLICIT_DENY
