from collections.abc import Iterator

from eksready.analysis import groups
from eksready.analysis.affected_addons import stranded_without
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Concern, Result, Rule

NAME = "nodes-cannot-join"


def check(cluster: Cluster) -> Iterator[Result]:
    for group in cluster.node_groups:
        if blockers := groups.blockers(cluster, group):
            yield Finding(
                NAME,
                Severity.ERROR,
                group.address,
                f"Node group {group.name} has no node in the cluster, and none can join.",
                tuple(blocker.cause for blocker in blockers),
                "; ".join(blocker.fix for blocker in blockers),
                affects=stranded_without(cluster, [group]),
            )


RULE = Rule(
    NAME,
    "A node group wants nodes, and AWS shows why it will get none.",
    "Its instances fail to launch, their role has no access entry, or they have no way to the cluster's endpoint. "
    "All of this is read from AWS, so it is found even when Kubernetes cannot be reached. A lack of capacity is not "
    "an error, and a new role or instance profile that EC2 does not know yet is one only after the grace period.",
    check,
    concern=Concern.NODE_JOIN,
)
