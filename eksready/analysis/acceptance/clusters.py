"""A control plane's endpoints, access, encryption and logs, and Auto Mode."""

import re
from collections.abc import Iterator

from eksready.analysis import support
from eksready.analysis.acceptance.table import API, GUIDE, MEASURED, Fault, Neighbours, alone, among, surely
from eksready.model.findings import Severity
from eksready.model.fixes import AddBlock, Block, SetArguments
from eksready.model.requests import MODE, Kind, Request, Step
from eksready.model.unknown import known_or
from eksready.model.values import sequence

CREATOR_IS_ADMIN = "access_config.bootstrap_cluster_creator_admin_permissions"

_SWITCHES = (
    "compute_config.enabled",
    "storage_config.block_storage.enabled",
    "kubernetes_network_config.elastic_load_balancing.enabled",
)
_MOST_GROUPS = 5
_OWN_ISSUER = re.compile(r"https://oidc[.-]eks\.")


def without_entries(cluster: Request | None, needy: str) -> Iterator[Fault]:
    """A fault if the cluster reads only aws-auth, where something needs access entries."""
    if cluster is None:
        return
    advice = 'set the cluster\'s authentication_mode to "API_AND_CONFIG_MAP", which still reads aws-auth'
    code = AddBlock(Block("access_config", {"authentication_mode": "API_AND_CONFIG_MAP"}), cluster.address)
    if cluster[MODE].text() == "CONFIG_MAP":
        yield Fault(f"the cluster's authentication_mode is CONFIG_MAP, which rules out {needy}", advice, code=(code,))
    elif cluster.step in (Step.CREATE, Step.EITHER) and cluster.declared.get(MODE) is False:
        text = f"the cluster's authentication_mode is left at its default, CONFIG_MAP, which rules out {needy}"
        yield Fault(text, advice, surely(cluster.step is Step.CREATE), (code,))


def has_auto_mode(cluster: Request) -> bool:
    return cluster[_SWITCHES[0]].flag() is True


@alone(Kind.CLUSTER, "At least one endpoint is on.", MEASURED, "vpc_config")
def an_endpoint(cluster: Request) -> Iterator[Fault]:
    network = cluster["vpc_config"]
    if network["endpoint_public_access"].flag(default=True) is network["endpoint_private_access"].flag() is False:
        code = AddBlock(Block("vpc_config", {"endpoint_private_access": True}), cluster.address)
        text = "endpoint_public_access is false, and endpoint_private_access is not true"
        yield Fault(text, "turn the private endpoint on", code=(code,))


@alone(Kind.CLUSTER, "It has at most five security groups.", f"{API}, CreateCluster", "vpc_config.security_group_ids")
def few_security_groups(cluster: Request) -> Iterator[Fault]:
    if (count := len(sequence(cluster["vpc_config.security_group_ids"].raw))) > _MOST_GROUPS:
        yield Fault(f"it has {count} security groups, and {_MOST_GROUPS} is the most", "join the rules of some")


@alone(Kind.CLUSTER, "Under CONFIG_MAP, its creator is an administrator.", "public error reports", only_new=True)
def creator_stays_admin(cluster: Request) -> Iterator[Fault]:
    if cluster[CREATOR_IS_ADMIN].raw is False:
        yield from without_entries(cluster, "bootstrap_cluster_creator_admin_permissions = false")


@alone(Kind.CLUSTER, "Auto Mode's three switches agree.", "the AWS provider, cluster.go", *_SWITCHES)
def auto_mode_is_whole(cluster: Request) -> Iterator[Fault]:
    states = {path: cluster[path].flag() for path in _SWITCHES}
    if True in states.values() and (off := [path for path, state in states.items() if state is False]):
        yield Fault(f"Auto Mode is only partly on, without {' and '.join(off)}", "turn all three on, or all three off")


@alone(Kind.CLUSTER, "Auto Mode needs access entries.", f"{GUIDE}, create-cluster-auto", _SWITCHES[0], MODE)
def auto_mode_has_entries(cluster: Request) -> Iterator[Fault]:
    if has_auto_mode(cluster):
        yield from without_entries(cluster, "Auto Mode")


@alone(
    Kind.CLUSTER,
    "A new cluster in Auto Mode has no self-managed add-ons.",
    "hashicorp/terraform-provider-aws#40483",
    only_new=True,
)
def auto_mode_starts_bare(cluster: Request) -> Iterator[Fault]:
    if has_auto_mode(cluster) and cluster["bootstrap_self_managed_addons"].flag(default=True) is True:
        yield Fault(
            "Auto Mode is on, and bootstrap_self_managed_addons is not false",
            "set it to false",
            code=(SetArguments(cluster.address, {"bootstrap_self_managed_addons": False}),),
        )


@alone(
    Kind.CLUSTER,
    "Auto Mode takes node_pools and node_role_arn together, or neither.",
    "terraform-aws-modules/terraform-aws-eks#3366 and #3238",
    "compute_config",
)
def pools_have_a_role(cluster: Request) -> Iterator[Fault]:
    pools, role = cluster["compute_config.node_pools"], cluster["compute_config.node_role_arn"]
    if has_auto_mode(cluster) and pools.is_set and not role.is_set:
        yield Fault("Auto Mode has node_pools, and no node_role_arn", "give compute_config the role of its nodes")
    elif has_auto_mode(cluster) and role.is_set and not pools.is_set:
        yield Fault("Auto Mode has a node_role_arn, and no node_pools", "name a built-in pool, or leave out the role")


@alone(Kind.CLUSTER, "Hybrid nodes need access entries and IPv4.", f"{GUIDE}, network-reqs", "remote_network_config")
def hybrid_fits(cluster: Request) -> Iterator[Fault]:
    if cluster["remote_network_config"].raw:
        yield from without_entries(cluster, "hybrid nodes")
        if cluster.is_ipv6:
            yield Fault("it has remote networks, and its ip_family is ipv6", "use IPv4 for hybrid nodes")


@alone(Kind.CLUSTER, "Its key is symmetric, and in its region.", f"{API}, CreateCluster", "encryption_config")
def key_fits(cluster: Request) -> Iterator[Fault]:
    arn = known_or(cluster["encryption_config.provider.key_arn"].text(), "")
    if arn and not arn.startswith(("arn:", "alias/")):
        yield Fault("its key_arn is neither an ARN nor an alias", "write the key's arn, and not its ID")
    theirs = "".join(arn.split(":")[3:4]) or known_or(cluster.key["region"].text(), "")
    if theirs and (ours := known_or(cluster["region"].text(), "")) not in ("", theirs):
        yield Fault(f"its KMS key is in {theirs}, and it is in {ours}", f"use a key in {ours}")
    if (spec := known_or(cluster.key["customer_master_key_spec"].text(), "")) not in ("", "SYMMETRIC_DEFAULT"):
        yield Fault(f"its KMS key is {spec}, which is not symmetric", "use a key with the spec SYMMETRIC_DEFAULT")


@among(
    Kind.CLUSTER,
    "Extended support is not turned off once it has begun.",
    f"{GUIDE}, disable-extended-support",
    "upgrade_policy.support_type",
)
def extended_support_stays(cluster: Request, others: Neighbours) -> Iterator[Fault]:
    is_extended = support.stage_of(others.model) is support.Stage.EXTENDED
    if is_extended and cluster["upgrade_policy.support_type"].text() == "STANDARD":
        text = "its support_type is STANDARD, and its version is already in extended support"
        severity = Severity.ERROR if cluster.step is Step.UPDATE else Severity.NOTE  # The guide speaks only of updates.
        yield Fault(text, "move to a version in standard support first", severity)


@among(
    Kind.CLUSTER,
    "A local cluster on Outposts has no public endpoint, and no managed compute.",
    f"{GUIDE}, eks-outposts",
    only_new=True,
)
def outpost_is_local(cluster: Request, others: Neighbours) -> Iterator[Fault]:
    if not cluster["outpost_config"].raw:
        return
    if cluster["vpc_config.endpoint_public_access"].flag(default=True) is True:
        yield Fault("it is on an Outpost, and has a public endpoint", "use only the private one", Severity.WARNING)
    for each in (*others.of(Kind.NODE_GROUP), *others.of(Kind.FARGATE_PROFILE)):
        yield Fault(f"it is on an Outpost, and has {each.address}", "use self-managed nodes", Severity.WARNING)


@among(
    Kind.LOG_GROUP,
    "Terraform creates the cluster's log group before EKS does.",
    "terraform-aws-modules/terraform-aws-eks#920",
    only_new=True,
)
def log_group_is_first(group: Request, others: Neighbours) -> Iterator[Fault]:
    cluster = others.cluster
    if cluster is None:
        return
    had_logs = (cluster.values if cluster.step is Step.KEEP else cluster.before)["enabled_cluster_log_types"].raw
    if had_logs:
        text = f"{cluster.address} already writes logs, so EKS has made a log group of this name"
        yield Fault(text, "import that log group, with its name as the ID", Severity.WARNING)
    elif cluster["enabled_cluster_log_types"].raw and cluster.address in group.waits_for:
        yield Fault(
            f"it waits for {cluster.address}, and by then EKS has made a log group of this name",
            "write its name without referring to the cluster, and name it in the cluster's depends_on",
        )


@alone(
    Kind.IDENTITY_PROVIDER,
    "The issuer is an https URL with no query, and is not a cluster's own.",
    f"{API}, AssociateIdentityProviderConfig; terraform-aws-modules/terraform-aws-eks#3328",
)
def issuer_is_usable(provider: Request) -> Iterator[Fault]:
    url = known_or(provider["oidc.issuer_url"].text(), "")
    if url and (not url.startswith("https://") or "?" in url or "/.well-known/" in url):
        yield Fault("its issuer_url is not an issuer's plain https URL", "write the URL that its tokens have as iss")
    elif _OWN_ISSUER.match(url):
        advice = "for IRSA, use an aws_iam_openid_connect_provider in its place"
        yield Fault("its issuer_url is that of an EKS cluster, which cannot be this one", advice, Severity.WARNING)


@alone(Kind.IDENTITY_PROVIDER, "No prefix starts with `system:`.", f"{GUIDE}, grant-k8s-access")
def prefixes_are_free(provider: Request) -> Iterator[Fault]:
    for name in ("username_prefix", "groups_prefix"):
        if known_or(provider["oidc"][name].text(), "").startswith("system:"):
            yield Fault(f"its {name} starts with system:, which is reserved", 'use one such as "oidc:"')


@among(Kind.IDENTITY_PROVIDER, "A cluster has one OIDC identity provider.", f"{GUIDE}, grant-k8s-access", only_new=True)
def one_provider(_: Request, others: Neighbours) -> Iterator[Fault]:
    if len(others.of(Kind.IDENTITY_PROVIDER)) > 1:
        yield Fault("the cluster has another OIDC identity provider", "keep one of them", Severity.WARNING)
