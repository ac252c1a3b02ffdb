"""Who may use the cluster."""

from collections.abc import Sequence

from eksready_cdktf import arguments, iam, terraform
from eksready_cdktf.binding import (
    Construct,
    TerraformResource,
    eks_access_entry,
    eks_access_policy_association,
    eks_cluster,
)


def checked_admins(owner: str, admins: Sequence[str]) -> list[str]:
    example = "'arn:aws:iam::111122223333:role/admin'"
    for arn in arguments.strings(f"{owner}: admins", admins, f"[{example}]"):
        expected = f"an IAM role or user, not a session, such as {example}"
        arguments.matching(f"{owner}: an admin", arn, r"arn:[a-z-]+:iam::\d{12}:(root|(role|user)/\S+)", expected)
    return list(dict.fromkeys(admins))


def grant_admin(scope: Construct, cluster: eks_cluster.EksCluster, arn: str, index: int) -> TerraformResource:
    name = f"admin-{iam.id_for(arn, index)}"
    entry = eks_access_entry.EksAccessEntry(
        scope, name, cluster_name=cluster.name, principal_arn=terraform.literal(arn)
    )
    return eks_access_policy_association.EksAccessPolicyAssociation(
        scope,
        f"{name}-policy",
        cluster_name=cluster.name,
        principal_arn=entry.principal_arn,
        policy_arn=f"arn:{iam.partition(scope).partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
        access_scope=eks_access_policy_association.EksAccessPolicyAssociationAccessScope(type="cluster"),
    )
