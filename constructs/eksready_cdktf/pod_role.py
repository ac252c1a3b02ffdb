"""IAM roles for pods, by Pod Identity or by IRSA."""

from functools import cached_property

from eksready_cdktf import iam, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import (
    Construct,
    Fn,
    TerraformStack,
    data_aws_iam_openid_connect_provider,
    eks_addon,
    eks_pod_identity_association,
    iam_openid_connect_provider,
)
from eksready_cdktf.kubernetes_access import ClusterResource

_AUDIENCE = "sts.amazonaws.com"
_POD_IDENTITY = iam.service_trust("pods.eks", tag_session=True)


class Issuer:
    """The cluster as an OpenID Connect provider in IAM. It is made, or looked up, on first use."""

    def __init__(self, scope: Construct, cluster: ClusterResource, create: bool) -> None:
        self._scope, self._cluster, self._create = scope, cluster, create

    @cached_property
    def _url(self) -> str:
        return self._cluster.identity.get(0).oidc.get(0).issuer

    @cached_property
    def arn(self) -> str:
        if not self._create:
            lookup = data_aws_iam_openid_connect_provider.DataAwsIamOpenidConnectProvider
            return lookup(self._scope, "oidc", url=self._url).arn
        # Given no thumbprint, IAM finds it by itself.
        return iam_openid_connect_provider.IamOpenidConnectProvider(
            self._scope, "oidc", url=self._url, client_id_list=[_AUDIENCE]
        ).arn

    def trust(self, namespace: str, service_account: str) -> iam.Statement:
        host = Fn.trimprefix(self._url, "https://")
        claims = {f"{host}:aud": _AUDIENCE, f"{host}:sub": f"system:serviceaccount:{namespace}:{service_account}"}
        return {
            "Effect": "Allow",
            "Principal": {"Federated": self.arn},
            "Action": ["sts:AssumeRoleWithWebIdentity"],
            "Condition": {"StringEquals": claims},
        }


def new_role(scope: Construct, id: str, account: Account, name: str, grants: iam.Grants) -> iam.Role:
    """It trusts Pod Identity until ``use_irsa``, since where its pods run is known only at synth."""
    return iam.new_role(scope, id, account, name, _POD_IDENTITY, grants)


def is_given(addon: eks_addon.EksAddon, cluster_name: str, service_account: str) -> bool:
    """Whether the user has given the add-on a role on its resource, or by an association elsewhere in the stack."""
    written = terraform.body(addon)
    if written.get("pod_identity_association") or written.get("service_account_role_arn"):
        return True
    by_name = terraform.resolved(addon, addon.cluster_name_input)
    spellings = (terraform.resolved(addon, cluster_name), by_name, by_name.removesuffix(".name}") + ".id}")
    return any(
        each.service_account_input == service_account
        and terraform.resolved(addon, each.cluster_name_input) in spellings
        for each in TerraformStack.of(addon).node.find_all()
        if isinstance(each, eks_pod_identity_association.EksPodIdentityAssociation)
    )


def use_irsa(role: iam.Role, issuer: Issuer, namespace: str, service_account: str) -> None:
    if role.resource is not None:
        role.resource.assume_role_policy = iam.document(
            role.resource, "trust", [issuer.trust(namespace, service_account)]
        )


def associate(
    scope: Construct, role: iam.Role, cluster_name: str, namespace: str, service_account: str
) -> eks_pod_identity_association.EksPodIdentityAssociation:
    """Credentials reach only the pods that are made after this."""
    return eks_pod_identity_association.EksPodIdentityAssociation(
        scope,
        "identity",
        cluster_name=cluster_name,
        namespace=namespace,
        service_account=service_account,
        role_arn=role.arn,
        depends_on=list(role.needs),
    )
