from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import groups, joining
from eksready.analysis.affected_addons import affected_by, stranded_without
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Severity
from eksready.model.unknown import Unknown
from eksready.rules import barriers
from eksready.rules.rule import Concern, Result, Rule

NAME = "nodes-cannot-join"


def check(cluster: Cluster) -> Iterator[Result]:
    for group in cluster.node_groups:
        prospect = joining.prospect(cluster, group)
        if not prospect.stopping:
            continue
        found = (*prospect.stopping, *prospect.threatening)
        message, seen = _message(cluster, group, prospect), joining.complaints(cluster, group)
        finding = barriers.finding(NAME, Severity.ERROR, group.address, message, found, seen)
        yield replace(finding, affects=_affected(cluster, group))


def _message(cluster: Cluster, group: NodeGroup, prospect: joining.Prospect) -> str:
    if group.status is None:
        return f"The nodes of group {group.name} will never become Ready."
    if isinstance(cluster.seen.nodes, Unknown):
        return f"No new node of group {group.name} can join."
    if prospect.spares_some:
        return f"Some instances of group {group.name} cannot become Ready nodes."
    if groups.nodes_of(cluster, group):
        return f"Node group {group.name} lacks Ready nodes, and cannot get them."
    return f"Node group {group.name} has no node in the cluster, and none can join."


def _affected(cluster: Cluster, group: NodeGroup) -> frozenset[str]:
    if group.status is None:
        return frozenset()
    unready = (each for each in groups.nodes_of(cluster, group) if not each.ready)
    return stranded_without(cluster, [group]) | affected_by(cluster, unready) | {cluster.address}


RULE = Rule(
    NAME,
    "A node group wants nodes, and something is proved to keep them out.",
    "The group's instances fail to launch, or their role is not trusted or lacks a permission, or they cannot reach "
    "the API server, EC2, or the images in ECR and S3. The finding names the step that fails, such as a route table "
    "or a security group.\n\n"
    "A plan can prove this only of the resources that it creates, since other code may add to those that exist. In a "
    "live cluster the evidence is read from AWS, so the rule works even when Kubernetes cannot be reached. A lack of "
    "EC2 capacity is not an error. If EC2 does not know a new role or instance profile yet, that is an error only "
    "after the grace period.",
    check,
    caused_by=("node-settings-refused", "request-refused"),
    reads_network=True,
    concern=Concern.NODE_JOIN,
)
