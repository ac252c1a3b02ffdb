from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cached_property

from eksready.catalogue import IDENTITY_AGENT
from eksready.model.timeouts import Timeouts
from eksready_cdktf import access, arguments, fargate, iam, terraform
from eksready_cdktf.binding import Construct, TerraformResourceLifecycle, data_aws_eks_cluster, eks_cluster
from eksready_cdktf.cluster_base import ClusterBase
from eksready_cdktf.compute import Nodes, Site
from eksready_cdktf.fargate import FargateProfile
from eksready_cdktf.node_group import NodeGroup
from eksready_cdktf.self_managed import SelfManagedGroup
from eksready_cdktf.taint import Taint
from eksready_cdktf.vpc import ExistingVpc, Vpc, routes_of

# The CNI gets its credentials from the identity agent.
_DEFAULT_ADDONS = (IDENTITY_AGENT, "vpc-cni", "kube-proxy", "coredns")


class Endpoint(StrEnum):
    """Where the Kubernetes API can be reached from."""

    PUBLIC = "public"
    PRIVATE = "private"
    PUBLIC_AND_PRIVATE = "public-and-private"


class Cluster(ClusterBase):
    """A new EKS cluster, with vpc-cni, kube-proxy, CoreDNS and the Pod Identity agent.

    :param name: The cluster's name in AWS.
    :param version: The Kubernetes version, such as ``"1.34"``.
    :param vpc: Default: a new ``Vpc``.
    :param endpoint: Default: public and private.
    :param admins: ARNs of IAM roles and users that administer the cluster. Include the one that runs Terraform, or
        the guard can go only by what AWS shows. Default: whoever creates the cluster, fixed at creation.
    :param timeouts: The policy for every add-on that has none of its own.
    """

    resource: eks_cluster.EksCluster
    _owned = True

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str,
        version: str,
        vpc: Vpc | ExistingVpc | None = None,
        endpoint: Endpoint | str = Endpoint.PUBLIC_AND_PRIVATE,
        admins: Sequence[str] = (),
        timeouts: Timeouts | None = None,
    ) -> None:
        owner = f"Cluster {id}"
        self.version = arguments.matching(
            f"{owner}: version", version, r"1\.\d\d", "a minor version as text, such as '1.34'"
        )
        arguments.one_of(f"{owner}: endpoint", endpoint, [each.value for each in Endpoint])
        admins = access.checked_admins(owner, admins)
        if not isinstance(vpc, Vpc | ExistingVpc | None):
            raise ValueError(f"{owner}: vpc is {vpc!r}. Write a Vpc, or ExistingVpc(private_subnet_ids=[...]).")
        super().__init__(scope, id, name=name, timeouts=timeouts)
        self.vpc = vpc or Vpc(self, "vpc")
        subnet_ids = terraform.literal(self.vpc.private_subnet_ids)
        role = iam.Role(
            self,
            "role",
            name=f"{name}-cluster",
            service="eks.amazonaws.com",
            actions=("sts:AssumeRole", "sts:TagSession"),
            managed_policies=("AmazonEKSClusterPolicy",),
        )
        self.role = role.resource
        self.resource = eks_cluster.EksCluster(
            self,
            "this",
            name=name,
            version=version,
            role_arn=self.role.arn,
            vpc_config=eks_cluster.EksClusterVpcConfig(
                subnet_ids=subnet_ids,
                endpoint_public_access=endpoint != Endpoint.PRIVATE,
                endpoint_private_access=endpoint != Endpoint.PUBLIC,
            ),
            access_config=eks_cluster.EksClusterAccessConfig(
                authentication_mode="API", bootstrap_cluster_creator_admin_permissions=not admins
            ),
            bootstrap_self_managed_addons=False,
            # Both count only at creation, and a change to either would replace the cluster.
            lifecycle=TerraformResourceLifecycle(
                ignore_changes=[
                    "bootstrap_self_managed_addons",
                    "access_config[0].bootstrap_cluster_creator_admin_permissions",
                ]
            ),
            depends_on=role.attachments,
        )
        self._guard_needs += [access.grant_admin(self, self.resource, arn, index) for index, arn in enumerate(admins)]
        self._site = Site(name, version, self.resource, subnet_ids, routes_of(self.vpc))

    @staticmethod
    def from_name(scope: Construct, id: str, *, name: str, timeouts: Timeouts | None = None) -> ClusterBase:
        """A cluster made elsewhere, to add add-ons to. Its nodes are checked at deploy, since synth cannot see them."""
        cluster = ClusterBase(scope, id, name=name, timeouts=timeouts)
        cluster.resource = data_aws_eks_cluster.DataAwsEksCluster(cluster, "this", name=name)
        return cluster

    def add_node_group(
        self,
        name: str,
        *,
        instance_types: Sequence[str] = ("m6i.large",),
        min_size: int = 2,
        max_size: int | None = None,
        desired_size: int | None = None,
        labels: Mapping[str, str] | None = None,
        taints: Sequence[Taint] = (),
        system: bool = False,
    ) -> NodeGroup:
        """Adds a managed node group, on the Amazon Linux 2023 image that suits its instances.

        :param max_size: Default: the desired size.
        :param desired_size: Default: ``min_size``.
        :param system: When no node accepts an add-on's pods, make them tolerate this group's taints.
        """
        nodes = Nodes.checked(
            self._claim("node group", name),
            instance_types=instance_types,
            min_size=min_size,
            max_size=max_size,
            desired_size=desired_size,
            labels=labels,
            taints=taints,
            system=system,
        )
        group = NodeGroup(self, name, site=self._site, nodes=nodes, role=self._node_role)
        self._supplies.append(group._supply)
        return group

    def add_self_managed_group(
        self,
        name: str,
        *,
        instance_type: str = "m6i.large",
        min_size: int = 2,
        max_size: int | None = None,
        desired_size: int | None = None,
        labels: Mapping[str, str] | None = None,
        taints: Sequence[Taint] = (),
        system: bool = False,
    ) -> SelfManagedGroup:
        """Adds an Auto Scaling group with its own role and access entry. The options are ``add_node_group``'s."""
        nodes = Nodes.checked(
            self._claim("node group", name),
            instance_types=[instance_type],
            min_size=min_size,
            max_size=max_size,
            desired_size=desired_size,
            labels=labels,
            taints=taints,
            system=system,
        )
        group = SelfManagedGroup(self, name, site=self._site, nodes=nodes)
        self._supplies.append(group._supply)
        return group

    def add_fargate_profile(
        self, name: str, *, namespaces: Sequence[str], labels: Mapping[str, str] | None = None
    ) -> FargateProfile:
        """Sends to Fargate the pods of these namespaces that have all of these labels. ``*`` and ``?`` match."""
        selectors = fargate.checked_selectors(self._claim("Fargate profile", name), namespaces, labels)
        profile = FargateProfile(self, name, site=self._site, selectors=selectors, role=self._fargate_role)
        self._supplies.append(profile._supply)
        return profile

    def _claim(self, kind: str, name: str) -> str:
        """Checks a new name, and returns how errors refer to its owner."""
        arguments.child_name(f"Cluster {self.node.id}: a {kind}'s name", name, 63)
        prefixes = ("fargate",) if kind == "Fargate profile" else ("nodes", "self-managed")
        if any(self.node.try_find_child(f"{prefix}-{name}") for prefix in prefixes):
            raise ValueError(f"Cluster {self.node.id}: there is already a {kind} named {name}. Choose another name.")
        return f"Cluster {self.node.id}, {kind} {name}"

    @cached_property
    def _node_role(self) -> iam.Role:
        return iam.Role(
            self,
            "role-for-nodes",
            name=f"{self.name}-node",
            service="ec2.amazonaws.com",
            managed_policies=iam.NODE_POLICIES,
        )

    @cached_property
    def _fargate_role(self) -> iam.Role:
        return iam.Role(
            self,
            "role-for-fargate",
            name=f"{self.name}-fargate",
            service="eks-fargate-pods.amazonaws.com",
            managed_policies=("AmazonEKSFargatePodExecutionRolePolicy",),
        )

    def _fingerprint(self) -> list[object]:
        return [*super()._fingerprint(), self.resource.version]

    def _finish(self) -> None:
        for name in _DEFAULT_ADDONS:
            if name not in self._addons:
                self.add_addon(name)
        super()._finish()
