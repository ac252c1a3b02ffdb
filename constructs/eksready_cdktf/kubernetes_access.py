"""How other tools get into the cluster."""

import shlex
from dataclasses import dataclass

from eksready_cdktf import arguments, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Fn, TerraformOutput, data_aws_eks_cluster, eks_cluster

ClusterResource = eks_cluster.EksCluster | data_aws_eks_cluster.DataAwsEksCluster


@dataclass(frozen=True)
class KubernetesAccess:
    """The arguments of the Kubernetes and Helm providers. No token passes through Terraform's state."""

    host: str
    cluster_ca_certificate: str
    """In PEM."""
    exec: dict[str, str | list[str]]
    """``api_version``, ``command`` and ``args``, which get a fresh token from the AWS CLI."""


def for_providers(cluster: ClusterResource, account: Account) -> KubernetesAccess:
    args = ["eks", "get-token", "--cluster-name", cluster.name, "--output", "json", *_options(account)]
    return KubernetesAccess(
        host=cluster.endpoint,
        cluster_ca_certificate=Fn.base64decode(cluster.certificate_authority.get(0).data),
        exec={"api_version": "client.authentication.k8s.io/v1beta1", "command": "aws", "args": args},
    )


def kubeconfig_command(cluster: ClusterResource, account: Account) -> str:
    words = ["aws", "eks", "update-kubeconfig", "--name", cluster.name, *_options(account)]
    return " ".join(word if terraform.has_tokens(word) else shlex.quote(word) for word in words)


def add_outputs(owner: str, cluster: ClusterResource, account: Account, prefix: str) -> None:
    arguments.child_name(f"{owner}: an output's name", f"{prefix}cluster_name", 100)
    stack = cluster.cdktf_stack
    if stack.node.try_find_child(f"{prefix}cluster_name"):
        raise ValueError(f"{owner}: the stack has these outputs already. Write add_outputs(prefix='other_').")
    outputs = {
        "cluster_name": cluster.name,
        "cluster_arn": cluster.arn,
        "cluster_endpoint": cluster.endpoint,
        "kubeconfig_command": kubeconfig_command(cluster, account),
    }
    for name, value in outputs.items():
        TerraformOutput(stack, prefix + name, value=value)


def _options(account: Account) -> list[str]:
    access = account.access()
    profile = ["--profile", access.profile] if access.profile else []
    # The CLI assumes one role at most. A longer chain belongs in the profile.
    role = ["--role-arn", access.roles[-1].arn] if access.roles else []
    return ["--region", account.region, *profile, *role]
