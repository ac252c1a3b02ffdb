"""The control plane, with its network, logs, key and role."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from eksready.model import requests
from eksready.model.cluster import log_group_name
from eksready.model.findings import Severity
from eksready_cdktf import arguments, auto_mode, conditions, iam, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.admission import admit
from eksready_cdktf.binding import Construct, cloudwatch_log_group, eks_cluster, kms_key
from eksready_cdktf.settings import Endpoint, Settings
from eksready_cdktf.vpc import ExistingVpc, Vpc, routes_of

ANYWHERE = "0.0.0.0/0"

_KEY_USE = ("kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:ListGrants")


@dataclass(frozen=True)
class Network:
    """A cluster's network options, checked against each other and against its VPC."""

    owner: str
    vpc: Vpc | ExistingVpc
    settings: Settings
    ipv6: bool
    service_cidr: str | None

    def __post_init__(self) -> None:
        self._check_endpoint()
        if self.ipv6 and isinstance(self.vpc, Vpc) and not self.vpc._ipv6:
            raise ValueError(f"{self.owner}: ip_family is 'ipv6', and its VPC has none. Write Vpc(..., ipv6=True).")
        if self.service_cidr is not None and not terraform.has_tokens(self.service_cidr):
            arguments.network(f"{self.owner}: service_cidr", self.service_cidr)
        self._admit()

    def _admit(self) -> None:
        own = (str(self.vpc._range),) if isinstance(self.vpc, Vpc) and self.vpc._range else ()
        subnets = requests.SubnetChoice((requests.PlacedSubnet("", vpc=requests.Vpc("", own)),))
        cidrs, groups = list(self.settings.public_access_cidrs or ()), list(self.settings.security_group_ids)
        family = "ipv6" if self.ipv6 else "ipv4"
        asked = {
            "vpc_config": {"public_access_cidrs": cidrs, "security_group_ids": groups},
            "kubernetes_network_config": {"ip_family": family, "service_ipv4_cidr": self.service_cidr},
        }
        # A range for examples is only a note in a plan, and here it would be a placeholder that was never replaced.
        admit(self.owner, requests.Kind.CLUSTER, asked, least=Severity.NOTE, subnets=subnets)

    def _check_endpoint(self) -> None:
        what, both = f"{self.owner}: public_access_cidrs", "Write endpoint='public-and-private'."
        endpoint, given = self.settings.endpoint, self.settings.public_access_cidrs
        cidrs = [] if given is None else arguments.strings(what, given, "[office_range]")
        if not cidrs and given is not None and endpoint is not Endpoint.PRIVATE:
            raise ValueError(
                f"{what} is empty, which EKS takes for every address. Write the ranges, endpoint='private' for none, "
                f"or ['{ANYWHERE}'] for all."
            )
        for cidr in (each for each in cidrs if not terraform.has_tokens(each)):
            arguments.network(f"{what}: a range", cidr)
        if cidrs and endpoint is Endpoint.PRIVATE:
            raise ValueError(f"{what} is set, and there is no public endpoint. {both}")
        if endpoint is Endpoint.PUBLIC and isinstance(self.vpc, Vpc):
            if cidrs:
                raise ValueError(f"{what} would shut out the nodes, which have only the public endpoint. {both}")
            if self.vpc._isolated:
                raise ValueError(f"{self.owner}: without NAT, nodes cannot reach a public endpoint. {both}")

    def vpc_config(self) -> eks_cluster.EksClusterVpcConfig:
        own = self.vpc._control_plane_subnet_ids if isinstance(self.vpc, Vpc) else self.vpc.control_plane_subnet_ids
        public = self.settings.endpoint is not Endpoint.PRIVATE
        # Left out, the provider would keep the last list, so removing the option would not lift the limit.
        anywhere = [ANYWHERE] if public and not self.ipv6 else None
        return eks_cluster.EksClusterVpcConfig(
            subnet_ids=terraform.literal(own or self.vpc.private_subnet_ids),
            endpoint_public_access=public,
            endpoint_private_access=self.settings.endpoint is not Endpoint.PUBLIC,
            public_access_cidrs=list(self.settings.public_access_cidrs or ()) or anywhere,
            security_group_ids=terraform.literal(self.settings.security_group_ids) or None,
        )

    def kubernetes_config(self, *, auto: bool) -> eks_cluster.EksClusterKubernetesNetworkConfig:
        balancing = eks_cluster.EksClusterKubernetesNetworkConfigElasticLoadBalancing
        return eks_cluster.EksClusterKubernetesNetworkConfig(
            ip_family="ipv6" if self.ipv6 else "ipv4",
            service_ipv4_cidr=self.service_cidr,
            elastic_load_balancing=balancing(enabled=True) if auto else None,
        )


def log_group(scope: Construct, cluster_name: str, days: float) -> cloudwatch_log_group.CloudwatchLogGroup:
    """It has to exist before the cluster, or EKS makes one that keeps events for ever.

    It is there even with no log types, since deleting it would delete the events that were written before.
    """
    return cloudwatch_log_group.CloudwatchLogGroup(
        scope, "logs", name=log_group_name(cluster_name), retention_in_days=days
    )


def secrets_key_arn(scope: Construct, owner: str, cluster_name: str, key: arguments.HasArn | str | bool) -> str | None:
    if not isinstance(key, bool):
        return arguments.key_arn(f"{owner}: secrets_key", key)
    if not key:
        return None
    description = f"Encrypts the secrets of the EKS cluster {cluster_name}"
    return kms_key.KmsKey(scope, "secrets-key", description=description, enable_key_rotation=True).arn


def new_role(scope: Construct, account: Account, cluster_name: str, key_arn: str | None, *, auto: bool) -> iam.Role:
    grants = iam.Grants(
        managed=("AmazonEKSClusterPolicy", *(auto_mode.CLUSTER_POLICIES if auto else ())),
        statements=[iam.allow(_KEY_USE, [key_arn])] if key_arn else (),
    )
    trust = iam.service_trust("eks", tag_session=True)
    return iam.new_role(scope, "role", account, f"{cluster_name}-cluster", trust, grants)


def resource(
    scope: Construct,
    *,
    name: str,
    version: str,
    network: Network,
    role: iam.Role,
    auto_role: iam.Role | None,
    auto_pools: Sequence[str],
    key_arn: str | None,
    log_group: cloudwatch_log_group.CloudwatchLogGroup,
    creator_is_admin: bool,
) -> eks_cluster.EksCluster:
    """``auto_role`` turns Auto Mode on."""
    settings = network.settings
    return eks_cluster.EksCluster(
        scope,
        "this",
        name=name,
        version=version,
        role_arn=role.arn,
        vpc_config=network.vpc_config(),
        kubernetes_network_config=network.kubernetes_config(auto=auto_role is not None),
        compute_config=auto_mode.compute_config(auto_pools, auto_role) if auto_role else None,
        storage_config=auto_mode.storage_config() if auto_role else None,
        access_config=eks_cluster.EksClusterAccessConfig(
            authentication_mode=settings.authentication_mode,
            bootstrap_cluster_creator_admin_permissions=creator_is_admin,
        ),
        encryption_config=_encryption_config(key_arn) if key_arn else None,
        enabled_cluster_log_types=list(settings.logs) or None,
        deletion_protection=settings.deletion_protection,
        bootstrap_self_managed_addons=False,
        depends_on=[
            *role.lasting_needs,
            log_group,
            # Auto Mode's nodes come with the cluster.
            *((*auto_role.lasting_needs, *routes_of(network.vpc)) if auto_role else ()),
        ],
    )


def keep_what_is_unsaid(cluster: eks_cluster.EksCluster, omitted: Collection[str]) -> None:
    """Arguments that count only for a new cluster. A value that was set on the resource itself still counts."""
    # A change to either would replace the cluster.
    paths = ["bootstrap_self_managed_addons", "access_config[0].bootstrap_cluster_creator_admin_permissions"]
    body, switches = terraform.body(cluster), ("endpoint_public_access", "endpoint_private_access")
    if "endpoint" in omitted and all(terraform.block(body, "vpc_config").get(each) is True for each in switches):
        paths += [f"vpc_config[0].{each}" for each in switches]
    # There is no way back from API, which shuts out whoever is only in aws-auth.
    if "authentication_mode" in omitted and terraform.block(body, "access_config").get("authentication_mode") == "API":
        paths.append("access_config[0].authentication_mode")
    conditions.ignore(cluster, *paths)


def _encryption_config(key_arn: str) -> eks_cluster.EksClusterEncryptionConfig:
    return eks_cluster.EksClusterEncryptionConfig(
        provider=eks_cluster.EksClusterEncryptionConfigProvider(key_arn=key_arn), resources=["secrets"]
    )
