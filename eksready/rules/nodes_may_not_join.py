from collections.abc import Iterator

from eksready.analysis import iam
from eksready.catalogue import policies, traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import known_or
from eksready.rules.rule import Result, Rule

NAME = "nodes-may-not-join"


def check(cluster: Cluster) -> Iterator[Result]:
    for group in cluster.node_groups:
        if not creates(group.change) or group.desired_size == 0:
            continue
        if doubts := (*group.join_doubts, *_role(cluster, group), *_network(cluster)):
            causes, cures = zip(*doubts, strict=True)
            message = f"The nodes of group {group.name} may never become Ready."
            yield Finding(NAME, Severity.WARNING, group.address, message, causes, "; ".join(cures))


def _role(cluster: Cluster, group: NodeGroup) -> Iterator[tuple[str, str]]:
    if group.role is None:
        return
    if missing := known_or(iam.missing(group.role, policies.NODE_ROLE), ()):
        fix = "attach AmazonEKSWorkerNodePolicy and AmazonEC2ContainerRegistryPullOnly to it"
        yield f"its role does not allow {', '.join(missing)}", fix
    # The add-on's own permissions are identity-missing's.
    if creates(cluster.change) and cluster.bootstraps_addons is True and not cluster.addon("vpc-cni"):
        cni, ipv6 = traits_of("vpc-cni"), cluster.ip_family == "ipv6"
        if missing := known_or(iam.missing(group.role, cni.ipv6_actions if ipv6 else cni.actions), ()):
            policy = "a CNI policy for IPv6" if ipv6 else cni.policies[0]
            yield f"the CNI uses its role, which does not allow {', '.join(missing)}", f"attach {policy} to it"


def _network(cluster: Cluster) -> Iterator[tuple[str, str]]:
    has_cni = cluster.addon("vpc-cni") or "cni" in cluster.releases
    if creates(cluster.change) and cluster.bootstraps_addons is False and not has_cni:
        yield (
            "bootstrap_self_managed_addons is false, and the plan installs neither vpc-cni nor another CNI",
            "add the vpc-cni add-on, before the nodes",
        )


RULE = Rule(
    NAME,
    "A new node group lacks something that nodes need in order to join.",
    "The plan shows a custom image without user data, a role without the node policies, no access entry, subnets with "
    "no route out, or no CNI. Each can be supplied from outside the plan, so this is a warning.",
    check,
)
