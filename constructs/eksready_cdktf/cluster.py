"""A cluster that the stack creates, and the compute and access that can be added to it."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Unpack

from eksready.model.compute import SYSTEM_LABEL
from eksready.model.marks import OTHER_NODES
from eksready.model.timeouts import Timeouts
from eksready_cdktf import (
    access,
    arguments,
    control_plane,
    fargate,
    guard,
    iam,
    ingress,
    karpenter,
    libraries,
    pod_role,
    terraform,
)
from eksready_cdktf import auto_mode as auto
from eksready_cdktf.account import AwsProvider
from eksready_cdktf.arguments import HasArn, HasId
from eksready_cdktf.binding import Construct, data_aws_eks_cluster
from eksready_cdktf.cluster_base import ClusterBase
from eksready_cdktf.compute import Site
from eksready_cdktf.controller_charts import ChartOptions
from eksready_cdktf.fargate import FargateProfile
from eksready_cdktf.karpenter import Karpenter
from eksready_cdktf.node_group import NodeGroup
from eksready_cdktf.nodes import NodeOptions, Nodes, checked_subnets
from eksready_cdktf.owned_cluster import OwnedCluster
from eksready_cdktf.self_managed import SelfManagedGroup
from eksready_cdktf.settings import Endpoint, Settings
from eksready_cdktf.vpc import ExistingVpc, Vpc, check_usable, routes_of

_CHILD_PREFIXES = {
    "node group": ("nodes", "self-managed"),
    "Fargate profile": ("fargate",),
    "access entry": ("access",),
    "ingress rule": ("ingress",),
}


class Cluster(OwnedCluster):
    """A new EKS cluster, with vpc-cni, kube-proxy, CoreDNS and the Pod Identity agent.

    ``resource`` is the ``aws_eks_cluster``, beside its ``vpc``, ``role``, ``log_group`` and ``auto_mode_role``.
    A role is None if you brought your own. ``version`` is as you gave it.

    :param name: The cluster's name in AWS.
    :param version: The Kubernetes version, such as ``"1.36"``.
    :param vpc: Default: a new ``Vpc``.
    :param endpoint: Default: public and private for a new cluster. One that exists stays as it is.
    :param public_access_cidrs: Who may reach the public endpoint. It may not be empty. Default: anyone.
    :param security_group_ids: For the control plane's interfaces, beside the group that EKS makes. Default: none.
    :param authentication_mode: ``API``, ``API_AND_CONFIG_MAP`` or ``CONFIG_MAP``. The last two read ``aws-auth``.
        Default: ``API`` for a new cluster. One that exists stays as it is.
    :param ip_family: ``ipv4`` or ``ipv6``, for pods and services. Fixed at creation. Default: ``ipv4``.
    :param service_cidr: The IPv4 range of services. Fixed at creation. Default: EKS's choice.
    :param prefix_delegation: Give nodes addresses in blocks of 16, so that more pods fit. Default: False.
    :param auto_mode: Let EKS run the nodes. The four add-ons are then left out, unless other compute needs them.
    :param auto_mode_pools: Auto Mode's built-in pools. Default: ``general-purpose`` and ``system``.
    :param admins: IAM roles and users that administer the cluster. Include the one that runs Terraform, or the guard
        can go only by what AWS shows. Default: whoever creates the cluster, fixed at creation.
    :param secrets_key: A KMS key for secrets, or True for a new one. It cannot be changed or removed later.
        Default: False, which leaves the encryption to a key that AWS owns.
    :param logs: Control-plane log types. Default: ``api``, ``audit`` and ``authenticator``.
    :param log_retention_days: 0 keeps logs for ever. Default: 90.
    :param deletion_protection: Fail the plan of a destroy, and have EKS refuse one too. Default: False.
    :param role: Your own IAM role for the control plane, to which nothing is attached. Default: a new one.
    :param node_role: Your own IAM role for managed node groups. Default: a new one.
    :param auto_mode_role: Your own IAM role for Auto Mode's nodes. Default: a new one.
    :param node_policy_arns: More IAM policies for every node role that is made.
    :param permissions_boundary: An IAM policy that bounds every role that is made.
    :param tags: For every resource that takes them.
    :param provider: Default: the stack's ``AwsProvider`` that has no alias. The guard follows its profile and roles.
    :param lock_file: What ``eksready lock`` wrote. Default: ``eksready.lock.json`` beside cdktf.json, if it is there.
    :param timeouts: The policy for every add-on that has none of its own.
    :param allow_repairs: Repairs that the guard may make, beside those that are on by default.
    :param deny_repairs: Repairs that it must not make.
    :param create_oidc_provider: For IRSA roles that are made, register the cluster with IAM. False looks up a
        registration that exists. Default: True.
    :param other_nodes: The cluster has nodes that this code does not describe, so where add-ons can run is judged
        only at deploy. Default: False.
    :param moved_from: The ID that this construct had before, so that its resources are moved and not replaced.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str,
        version: str,
        vpc: Vpc | ExistingVpc | None = None,
        endpoint: Endpoint | str | None = None,
        public_access_cidrs: Sequence[str] | None = None,
        ip_family: str = "ipv4",
        service_cidr: str | None = None,
        prefix_delegation: bool = False,
        auto_mode: bool = False,
        auto_mode_pools: Sequence[str] | None = None,
        admins: Sequence[HasArn | str] = (),
        secrets_key: HasArn | str | bool = False,
        logs: Sequence[str] | None = None,
        log_retention_days: float | None = None,
        deletion_protection: bool | None = None,
        role: HasArn | str | None = None,
        node_role: HasArn | str | None = None,
        auto_mode_role: HasArn | str | None = None,
        node_policy_arns: Sequence[HasArn | str] = (),
        permissions_boundary: HasArn | str | None = None,
        tags: Mapping[str, str] | None = None,
        provider: AwsProvider | None = None,
        lock_file: str | Path | None = None,
        timeouts: Timeouts | None = None,
        allow_repairs: Sequence[str] = (),
        deny_repairs: Sequence[str] = (),
        authentication_mode: str | None = None,
        security_group_ids: Sequence[str] | None = None,
        create_oidc_provider: bool = True,
        other_nodes: bool = False,
        moved_from: str | None = None,
    ) -> None:
        libraries.follow(scope)
        owner = f"Cluster {id}"
        self.version = version
        self._settings = Settings.checked(
            owner,
            endpoint=endpoint,
            public_access_cidrs=public_access_cidrs,
            security_group_ids=security_group_ids,
            authentication_mode=authentication_mode,
            logs=logs,
            log_retention_days=log_retention_days,
            deletion_protection=deletion_protection,
        )
        ipv6 = arguments.one_of(f"{owner}: ip_family", ip_family, ("ipv4", "ipv6")) == "ipv6"
        self._prefix_delegation = arguments.flag(f"{owner}: prefix_delegation", prefix_delegation) and not ipv6
        self._auto_mode, self._pools = auto_mode, auto.checked_pools(owner, auto_mode, auto_mode_pools)
        if auto_mode_role is not None and not auto_mode:
            raise ValueError(f"{owner}: auto_mode_role is set, and Auto Mode is off. Write auto_mode=True.")
        arguments.flag(f"{owner}: create_oidc_provider", create_oidc_provider)
        self._other_nodes = arguments.flag(f"{owner}: other_nodes", other_nodes)
        admins = arguments.items(f"{owner}: admins", admins, "['arn:aws:iam::111122223333:role/admin']")
        admin_arns = dict.fromkeys(access.checked_principal(f"{owner}: an admin", each) for each in admins)
        self._node_policy_arns = iam.checked_policy_arns(f"{owner}: node_policy_arns", node_policy_arns)
        check_usable(owner, vpc, scope)
        super().__init__(
            scope,
            id,
            name=name,
            version=version,
            lock_file=lock_file,
            policy=guard.Policy.checked(owner, timeouts, allow_repairs, deny_repairs),
            provider=provider,
            tags=tags,
            permissions_boundary=permissions_boundary,
            moved_from=moved_from,
        )
        self.vpc = vpc or Vpc(self, "vpc", ipv6=ipv6, provider=provider)
        network = control_plane.Network(owner, self.vpc, self._settings, ipv6, service_cidr)
        self.log_group = control_plane.log_group(self, name, self._settings.log_retention_days)
        key = self._key = control_plane.secrets_key_arn(self, owner, name, secrets_key)
        own_role = self._brought("role", role) or control_plane.new_role(self, self._account, name, key, auto=auto_mode)
        self._role = own_role.model
        self._brought_node_role = self._brought("node_role", node_role)
        auto_role = None
        if auto_mode:
            auto_role = self._brought("auto_mode_role", auto_mode_role) or auto.node_role(
                self, self._account, name, self._node_policy_arns
            )
        self.role, self.auto_mode_role = own_role.resource, auto_role.resource if auto_role else None
        self.resource = control_plane.resource(
            self,
            name=name,
            version=version,
            network=network,
            role=own_role,
            auto_role=auto_role,
            auto_pools=self._pools,
            key_arn=key,
            log_group=self.log_group,
            creator_is_admin=not admins,
        )
        subnet_ids, prefixes = terraform.literal(self.vpc.private_subnet_ids), ipv6 or prefix_delegation
        self._site = Site(name, self.resource, self._account, subnet_ids, routes_of(self.vpc), ipv6, prefixes)
        self._arn = self._account.arn("eks", f"cluster/{name}")
        self._issuer = pod_role.Issuer(self, self.resource, create_oidc_provider)
        self._entries = access.Entries(self, self.resource, self._account)
        self._guard_needs += [self._entries.admin(arn) for arn in sorted(admin_arns)]
        if auto_role and not self._pools:
            # EKS makes this entry only for its built-in pools.
            entry = self._entries.add("auto-mode-access", auto_role.arn, type="EC2")
            self._entries.associate("auto-mode-policy", entry, "AmazonEKSAutoNodePolicy")
        if self._other_nodes:
            # So that `eksready check` knows what synth does.
            terraform.data_node(self, OTHER_NODES).add_override("input", self.resource.name)
        self._karpenter = None
        self._system_nodes = []
        self._groups = {}

    @staticmethod
    def from_name(
        scope: Construct,
        id: str,
        *,
        name: str,
        version: str | None = None,
        create_oidc_provider: bool = False,
        permissions_boundary: HasArn | str | None = None,
        tags: Mapping[str, str] | None = None,
        provider: AwsProvider | None = None,
        lock_file: str | Path | None = None,
        timeouts: Timeouts | None = None,
        allow_repairs: Sequence[str] = (),
        deny_repairs: Sequence[str] = (),
        moved_from: str | None = None,
    ) -> ClusterBase:
        """A cluster made elsewhere, to add add-ons to. Its nodes are checked at deploy, since synth cannot see them.

        :param version: Its Kubernetes version, which chooses among the lock file's pins. Default: nothing is pinned.
        :param create_oidc_provider: For IRSA, register the cluster with IAM. Default: False, which looks that up.
        """
        create = arguments.flag(f"Cluster {id}: create_oidc_provider", create_oidc_provider)
        cluster = ClusterBase(
            scope,
            id,
            name=name,
            version=version,
            lock_file=lock_file,
            policy=guard.Policy.checked(f"Cluster {id}", timeouts, allow_repairs, deny_repairs),
            provider=provider,
            tags=tags,
            permissions_boundary=permissions_boundary,
            moved_from=moved_from,
        )
        cluster.resource = data_aws_eks_cluster.DataAwsEksCluster(cluster, "this", name=name)
        cluster._issuer = pod_role.Issuer(cluster, cluster.resource, create)
        return cluster

    @property
    def security_group_id(self) -> str:
        """The group that EKS makes, which the control plane, the nodes and Fargate's pods share."""
        return self._site.security_group_id

    def add_node_group(
        self,
        name: str,
        *,
        release_version: str | None = None,
        max_unavailable: float | None = None,
        force_update: bool = False,
        update_timeout: timedelta | None = None,
        **options: Unpack[NodeOptions],
    ) -> NodeGroup:
        """Adds a managed node group. ``NodeOptions`` lists the other options and their defaults.

        :param release_version: The release of EKS's image. Default: the newest at creation and at each upgrade.
        :param max_unavailable: How many nodes an update replaces at once. Default: 1.
        :param force_update: Replace a node even if a disruption budget forbids its draining. Default: False.
        :param update_timeout: How long Terraform waits for a rollout. Default: 30 minutes, and 8 more for each batch
            of nodes at ``max_size``, but an hour at least.
        """
        nodes = Nodes.checked(self._claim("node group", name), self._site, options)
        role = self._brought(f"node group {name}: role", options.get("role")) or self._node_role
        self._entries.leave_to_eks(role.arn)
        group = self._groups[name] = NodeGroup(
            self,
            name,
            site=self._site,
            nodes=nodes,
            role=role,
            release_version=release_version,
            max_unavailable=max_unavailable,
            force_update=force_update,
            update_timeout=update_timeout,
        )
        self._enlist(group, nodes)
        return group

    def add_self_managed_group(
        self, name: str, *, instance_type: str | None = None, **options: Unpack[NodeOptions]
    ) -> SelfManagedGroup:
        """Adds an Auto Scaling group with its own role and access entry. ``NodeOptions`` lists the options.

        :param instance_type: Short for ``instance_types`` with one item.
        """
        owner = self._claim("node group", name)
        if instance_type is not None:
            if "instance_types" in options:
                raise ValueError(f"{owner}: instance_type and instance_types are both set. Keep one of them.")
            options["instance_types"] = [instance_type]
        nodes = Nodes.checked(owner, self._site, options)
        group = SelfManagedGroup(
            self,
            name,
            site=self._site,
            nodes=nodes,
            role=self._brought(f"node group {name}: role", options.get("role")),
            policy_arns=self._node_policy_arns,
            entries=self._entries,
        )
        self._enlist(group, nodes)
        return group

    def add_fargate_profile(
        self,
        name: str,
        *,
        namespaces: Sequence[str],
        labels: Mapping[str, str] | None = None,
        subnet_ids: Sequence[str] | None = None,
        role: HasArn | str | None = None,
    ) -> FargateProfile:
        """Sends to Fargate the pods of these namespaces that have all of these labels. ``*`` and ``?`` match.

        :param subnet_ids: Private subnets. Default: the VPC's.
        :param role: Your own pod execution role. Default: a new one, which the cluster's profiles share.
        """
        owner = self._claim("Fargate profile", name)
        profile = FargateProfile(
            self,
            name,
            site=self._site,
            selectors=fargate.checked_selectors(owner, name, namespaces, labels),
            subnet_ids=checked_subnets(owner, self._site, subnet_ids),
            role=self._brought(f"Fargate profile {name}: role", role) or self._fargate_role,
        )
        self._compute.append(profile._compute)
        return profile

    def add_karpenter(
        self,
        *,
        namespace: str = "kube-system",
        discovery_tag: str = "karpenter.sh/discovery",
        tag_subnets: bool = True,
        controller_role: HasArn | str | None = None,
        node_role: HasArn | str | None = None,
        install: bool = False,
        **options: Unpack[ChartOptions],
    ) -> Karpenter:
        """Adds Karpenter's roles, interruption queue and discovery tags, and with ``install`` its charts.

        Its controller runs on Fargate if a profile selects it, and otherwise needs a group with ``system=True``.

        :param namespace: Where the chart goes. Default: ``kube-system``.
        :param discovery_tag: The key of the tag whose value is the cluster's name. Default: ``karpenter.sh/discovery``.
        :param tag_subnets: Turn this off if other Terraform owns the subnets' tags. Default: True.
        :param controller_role: Your own IAM role for the controller. Default: a new one.
        :param node_role: Your own IAM role for its nodes. Default: a new one.
        :param install: Install its CRDs and its controller. ``ChartOptions`` lists the options for that. Default:
            False, for those who install the chart themselves.
        """
        owner = f"{self._owner}, Karpenter"
        if self._karpenter:
            raise ValueError(f"{owner}: it is added twice. Give all of its options in one call.")
        karpenter.check_options(owner, namespace, install, options, auto_mode=self._auto_mode)
        arguments.tags(owner, {discovery_tag: self.name})
        self._karpenter = Karpenter(
            self,
            owner=owner,
            add_release=self._add_controller,
            site=self._site,
            entries=self._entries,
            namespace=namespace,
            discovery_tag=discovery_tag,
            controller_role=self._brought("Karpenter's controller_role", controller_role),
            node_role=self._brought("Karpenter's node_role", node_role),
            node_policy_arns=self._node_policy_arns,
        )
        if arguments.flag(f"{owner}: tag_subnets", tag_subnets):
            self._karpenter._tag_subnets(owner, self.vpc)
        endpoints = self.vpc._reach("sqs", "ssm") if isinstance(self.vpc, Vpc) else []
        if install:
            self._karpenter._install(options, endpoints)
        return self._karpenter

    def add_access_entry(
        self,
        name: str,
        *,
        principal: HasArn | str,
        policies: Sequence[str] = (),
        namespaces: Sequence[str] | None = None,
        groups: Sequence[str] = (),
    ) -> access.Entry:
        """Lets an IAM role or user into Kubernetes, and returns the ``aws_eks_access_entry``.

        :param policies: Names of EKS access policies, such as ``AmazonEKSViewPolicy``.
        :param namespaces: Where the policies hold. It may not be empty. Default: the whole cluster.
        :param groups: Kubernetes groups, for your own role bindings.
        """
        return self._entries.named(self._claim("access entry", name), name, principal, policies, namespaces, groups)

    def add_ingress_rule(
        self,
        name: str,
        *,
        cidr: str | None = None,
        security_group: HasId | str | None = None,
        prefix_list: HasId | str | None = None,
        ports: int | tuple[int, int] = 443,
        protocol: str = "tcp",
    ) -> ingress.Rule:
        """Lets one source into the cluster's security group, and so to the private endpoint and the nodes.

        :param cidr: An IPv4 or IPv6 range. A token is taken for IPv4.
        :param ports: A port, or the first and the last. Default: 443, the Kubernetes API.
        :param protocol: ``tcp``, ``udp``, or ``all``, which opens every port. Default: ``tcp``.
        """
        rule = ingress.rule(
            self,
            f"ingress-{name}",
            self._claim("ingress rule", name),
            self.security_group_id,
            cidr=cidr,
            security_group=security_group,
            prefix_list=prefix_list,
            ports=ports,
            protocol=protocol,
        )
        self._guard_needs.append(rule)  # It may be the runner's way to a private endpoint.
        return rule

    def _claim(self, kind: str, name: str) -> str:
        """Checks a new name, and returns how errors refer to its owner."""
        arguments.child_name(f"{self._owner}: the name of a new {kind}", name, 63)
        if any(self.node.try_find_child(f"{prefix}-{name}") for prefix in _CHILD_PREFIXES[kind]):
            raise ValueError(f"{self._owner}: the {kind} {name} exists already. Choose another name.")
        return f"{self._owner}, {kind} {name}"

    def _enlist(self, group: NodeGroup | SelfManagedGroup, nodes: Nodes) -> None:
        self._compute.append(group._compute)
        if nodes.labels.get(SYSTEM_LABEL) == "true":
            self._system_nodes.append(nodes)

    def _brought(self, what: str, role: HasArn | str | None) -> iam.Role | None:
        return None if role is None else iam.brought_role(self, self._account, f"{self._owner}: {what}", role)

    @cached_property
    def _node_role(self) -> iam.Role:
        return self._brought_node_role or iam.node_role(
            self, "role-for-nodes", self._account, f"{self.name}-node", self._node_policy_arns
        )

    @cached_property
    def _fargate_role(self) -> iam.Role:
        return fargate.execution_role(self, self._site)
