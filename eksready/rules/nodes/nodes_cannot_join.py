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
    "Its instances fail to launch, their role is not trusted or lacks a right, or they cannot reach the API server, "
    "EC2 or the images in ECR and S3. The finding names the hop that fails. A plan proves this only of what it "
    "creates. In a live cluster it is read from AWS, so it is found even when Kubernetes cannot be reached. A lack of "
    "capacity is not an error, and a new role or instance profile that EC2 does not know yet is one only after the "
    "grace period.",
    check,
    caused_by=("node-settings-refused", "request-refused"),
    reads_network=True,
    concern=Concern.NODE_JOIN,
)
