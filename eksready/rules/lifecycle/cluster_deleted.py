from collections.abc import Iterator

from eksready.model.changes import PlannedAction
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-deleted"


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.change and cluster.change.action is PlannedAction.DELETE and not cluster.transition.successor:
        yield Finding(
            NAME,
            Severity.WARNING,
            cluster.address,
            f"Cluster {cluster.name} will be deleted, and what its controllers made may block that.",
            ("load balancers, network interfaces and Karpenter's nodes are not in Terraform's state",),
            "if this is meant, run `eksready teardown` first, while the controllers can still remove them",
        )


RULE = Rule(
    NAME,
    "The plan deletes a cluster.",
    "The load balancers, network interfaces and nodes that the cluster's controllers created are not in Terraform's "
    "state. They outlive the cluster, and keep its subnets and security groups from being deleted. A disruption "
    "budget can also stall the draining of its last nodes. `eksready teardown` clears these first.",
    check,
    concern=Concern.DESTRUCTION,
)
