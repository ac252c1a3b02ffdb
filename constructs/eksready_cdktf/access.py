"""Who may use the cluster."""

from collections.abc import Sequence

from eksready.model.requests import Kind, Principal
from eksready_cdktf import arguments, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.admission import admit
from eksready_cdktf.binding import (
    Construct,
    TerraformResource,
    eks_access_entry,
    eks_access_policy_association,
    eks_cluster,
)

ADMIN_POLICY = "AmazonEKSClusterAdminPolicy"

Entry = eks_access_entry.EksAccessEntry


def checked_principal(what: str, principal: arguments.HasArn | str) -> str:
    expected = "an IAM role or user, such as 'arn:aws:iam::111122223333:role/admin'"
    arn = arguments.arn(what, principal, "(iam|sts)", r"\S+", expected)
    admit(what, Kind.ACCESS_ENTRY, {}, principal=Principal("" if terraform.has_tokens(arn) else arn))
    return arn


class Entries:
    """A cluster's access entries. EKS allows one for each principal."""

    def __init__(self, scope: Construct, cluster: eks_cluster.EksCluster, account: Account) -> None:
        self._scope, self._cluster, self._account = scope, cluster, account
        self._by_principal: dict[str, Entry] = {}
        self._left_to_eks: set[str] = set()
        self.admins: dict[str, Entry] = {}
        self.for_people: list[TerraformResource] = []
        """The named entries, and their policies."""

    def admin(self, arn: str) -> TerraformResource:
        id = f"admin-{terraform.id_for(self._scope, arn)}"
        self.admins[arn] = self.add(id, arn)
        return self.associate(f"{id}-policy", self.admins[arn], ADMIN_POLICY)

    def for_nodes(self, arn: str) -> Entry:
        """For a role that was brought, which several groups may share."""
        key = terraform.id_for(self._scope, arn)
        found = self._by_principal.get(key)
        return found if found and found.type_input == "EC2_LINUX" else self.add(f"node-{key}", arn, type="EC2_LINUX")

    def leave_to_eks(self, arn: str) -> None:
        """For a managed group's role, whose entry EKS makes and deletes by itself."""
        self._left_to_eks.add(terraform.id_for(self._scope, arn))
        self._check_not_shared(arn)

    def _check_not_shared(self, arn: str) -> None:
        if self._left_to_eks & self._by_principal.keys():
            raise ValueError(
                f"Cluster {self._scope.node.id}: EKS owns the access entry of {terraform.resolved(self._scope, arn)}, "
                "since a managed node group has that role. Give other nodes and people another role."
            )

    def named(
        self,
        owner: str,
        name: str,
        principal: arguments.HasArn | str,
        policies: Sequence[str],
        namespaces: Sequence[str] | None,
        groups: Sequence[str],
    ) -> Entry:
        arn = checked_principal(f"{owner}: principal", principal)
        for policy in arguments.items(f"{owner}: policies", policies, '["AmazonEKSViewPolicy"]'):
            arguments.child_name(f"{owner}: a policy's name (not its ARN)", policy, 100)
            arguments.matching(f"{owner}: a policy", policy, r"A\w+Policy", "a name such as 'AmazonEKSViewPolicy'")
        if namespaces is not None and not arguments.strings(f"{owner}: namespaces", namespaces, '["web"]') and policies:
            raise ValueError(f"{owner}: namespaces is empty. Name some, or leave it out for the whole cluster.")
        groups = arguments.strings(f"{owner}: groups", groups, '["developers"]')
        admit(owner, Kind.ACCESS_ENTRY, {"kubernetes_groups": groups})
        if not policies and (namespaces or not groups):
            raise ValueError(f"{owner}: it has no policy. Write policies=['AmazonEKSViewPolicy'], or only groups.")
        entry = self.add(f"access-{name}", arn)
        # Left out, the provider would keep the last list.
        entry.kubernetes_groups = terraform.literal(groups)
        self.for_people.append(entry)
        for policy in sorted(set(policies)):
            self.for_people.append(self.associate(policy, entry, policy, namespaces or (), scope=entry))
        return entry

    def add(self, id: str, arn: str, *, type: str | None = None) -> Entry:
        key = terraform.id_for(self._scope, arn)
        if key in self._by_principal:
            raise ValueError(
                f"Cluster {self._scope.node.id}: {terraform.resolved(self._scope, arn)} is given access twice. "
                "EKS allows one entry for each principal, so give all of its policies in one place."
            )
        self._by_principal[key] = Entry(self._scope, id, cluster_name=self._cluster.name, principal_arn=arn, type=type)
        self._check_not_shared(arn)
        return self._by_principal[key]

    def associate(
        self, id: str, entry: Entry, policy: str, namespaces: Sequence[str] = (), scope: Construct | None = None
    ) -> TerraformResource:
        association = eks_access_policy_association.EksAccessPolicyAssociation(
            scope or self._scope,
            id,
            cluster_name=self._cluster.name,
            principal_arn=entry.principal_arn,
            policy_arn=f"arn:{self._account.partition}:eks::aws:cluster-access-policy/{policy}",
            access_scope=eks_access_policy_association.EksAccessPolicyAssociationAccessScope(
                type="namespace" if namespaces else "cluster", namespaces=terraform.literal(namespaces) or None
            ),
        )
        self._account.fixed_at_creation[association] = "policy_arn"
        return association
