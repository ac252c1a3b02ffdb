from collections.abc import Iterator

from eksready.analysis import groups, installations, joining, slips, stuck_nodes
from eksready.analysis.affected_addons import stranded_without
from eksready.analysis.trust import rights
from eksready.catalogue import policies, traits_of
from eksready.clock import format_duration
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup, NodeGroupStatus
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import some
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "nodes-may-not-join"

_CNI = "vpc-cni"
# Fifteen minutes by default, which is EKS's own deadline.
_GRACES_TO_JOIN = 3
_UNSEEN = (
    "AWS does not show its image, user data or aws-auth mapping to be right or wrong",
    "read an instance's console output, and check that its user data names this cluster",
)


def check(cluster: Cluster) -> Iterator[Result]:
    overdue = [each for each in cluster.node_groups if cluster.seen.is_whole and _is_overdue(cluster, each)]
    for group in cluster.node_groups:
        if group.status and group in overdue:
            yield _never_joined(cluster, group, group.status, stranded_without(cluster, overdue))
        elif group.status and group.status.launches_unread and cluster.seen.is_whole:
            yield NotChecked(NAME, group.address, f"whether it launches instances: {group.status.launches_unread}")
        if not creates(group.change) or group.spec.desired_size == 0:
            continue
        if doubts := (*_path(cluster, group), *_role(cluster, group)):
            causes, cures = zip(*doubts, strict=True)
            message = f"The nodes of group {group.name} may never become Ready."
            yield Finding(NAME, Severity.WARNING, group.address, message, causes, "; ".join(cures))
    yield from _network(cluster)


def _is_overdue(cluster: Cluster, group: NodeGroup) -> bool:
    """Its instances are running, and nothing that nodes-cannot-join can prove keeps them out."""
    status = group.status
    if status is None or status.deleting or isinstance(cluster.seen.nodes, Unknown):
        return False
    return status.launched_for > _GRACES_TO_JOIN * stuck_nodes.grace(cluster) and not groups.blockers(cluster, group)


def _never_joined(cluster: Cluster, group: NodeGroup, status: NodeGroupStatus, affected: frozenset[str]) -> Finding:
    causes, cures = zip(*_role(cluster, group), _UNSEEN, strict=True)
    message = f"No instance of group {group.name} has joined, {format_duration(status.launched_for)} after launch."
    # An Auto Scaling group may carry the cluster's tag without being meant to join it.
    severity = Severity.ERROR if group.managed or not cluster.seen.nodes else Severity.WARNING
    return Finding(NAME, severity, group.address, message, causes, "; ".join(cures), affects=affected)


def _path(cluster: Cluster, group: NodeGroup) -> Iterator[tuple[str, str]]:
    if group.template and joining.lacks_bootstrap(group):
        cause = f"{group.template.address} names an image, so EKS adds no user data, and it has none"
        yield cause, "give it user data that joins the cluster, or leave out image_id"
    if joining.has_route_out(group) is False:
        yield (
            "its subnets are new, and the plan has no route out and no VPC endpoint",
            "route them through a NAT gateway",
        )
    if creates(cluster.change) and joining.has_access_entry(cluster, group) is False:
        fix = "add an aws_eks_access_entry of type EC2_LINUX for its role"
        yield "the plan has no access entry for nodes, and no aws-auth ConfigMap", fix


def _role(cluster: Cluster, group: NodeGroup) -> Iterator[tuple[str, str]]:
    if group.spec.role is None:
        return
    if missing := known_or(rights.missing(group.spec.role, policies.NODE_ROLE), ()):
        fix = "attach AmazonEKSWorkerNodePolicy and AmazonEC2ContainerRegistryPullOnly to it"
        yield f"its role does not allow {', '.join(missing)}", fix
    # The add-on's own permissions are identity-missing's.
    if creates(cluster.change) and cluster.spec.bootstraps_addons is True and not cluster.addon("vpc-cni"):
        cni, ipv6 = traits_of("vpc-cni"), cluster.spec.ip_family == "ipv6"
        if missing := known_or(rights.missing(group.spec.role, cni.ipv6_actions if ipv6 else cni.actions), ()):
            policy = "a CNI policy for IPv6" if ipv6 else cni.policies[0]
            yield f"the CNI uses its role, which does not allow {', '.join(missing)}", f"attach {policy} to it"


def _network(cluster: Cluster) -> Iterator[Finding]:
    has_cni = cluster.addon(_CNI) or installations.has_self_managed_cni(cluster)
    if not creates(cluster.change) or cluster.spec.bootstraps_addons is not False or has_cni:
        return
    waiting = [each for each in cluster.node_groups if creates(each.change) and each.spec.desired_size != 0]
    # Terraform waits for a managed group's nodes to be Ready, so no later step can bring the CNI.
    failing = [each for each in waiting if each.managed and not isinstance(each.spec.desired_size, Unknown)]
    if not waiting:
        return
    doubts = {each.address: installations.doubt(cluster, each.address) for each in failing}
    sure = "" in doubts.values()
    evidence = (
        "bootstrap_self_managed_addons is false, and the plan installs neither vpc-cni nor another CNI",
        *([] if sure else list(doubts.values())[:1]),
        *slips.about_addon(cluster, _CNI),
    )
    names = f"group{'s' * (len(waiting) > 1)} {some([each.name for each in waiting])}"
    yield Finding(
        NAME,
        Severity.ERROR if sure else Severity.WARNING,
        (failing or waiting)[0].address,
        f"The nodes of {names} {'will' if sure else 'may'} never become Ready.",
        evidence,
        fixes.add_addon(cluster, _CNI, (each.address for each in waiting)),
    )


RULE = Rule(
    NAME,
    "A new node group lacks something that nodes need in order to join.",
    "The plan shows a custom image without user data, a role without the node policies, no access entry, subnets with "
    "no route out, or no CNI. Most of these can be supplied from outside the plan, so they are warnings. No CNI is an "
    "error for a managed group in a new cluster, unless something else in the plan may install one. In a live "
    "cluster it is an error once the group's instances have run for three grace periods and none has joined.",
    check,
    concern=Concern.NODE_JOIN,
)
