from collections.abc import Iterator

from eksready.model.changes import creates, destroys
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import fixes
from eksready.rules.lifecycle import cluster_replaced
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-protected"


def check(cluster: Cluster) -> Iterator[Result]:
    before = cluster.transition.before
    if destroys(cluster.change) and before and before.deletion_protection is True:
        verb = "replaces" if creates(cluster.change) or cluster.transition.successor else "deletes"
        yield Finding(
            NAME,
            Severity.ERROR,
            cluster.address,
            f"EKS will refuse to delete cluster {cluster.name}, but only after its nodes and add-ons are gone.",
            (f"the plan {verb} it, and deletion_protection is true in the state",),
            fixes.setting(
                "do not apply this plan. If the cluster should go, first apply this alone",
                cluster.address,
                deletion_protection=False,
            ),
        )


RULE = Rule(
    NAME,
    "The plan deletes or replaces a cluster that has deletion protection.",
    "Deletion protection covers only the control plane. Terraform first deletes everything that depends on the "
    "cluster, and fails only then, which leaves the cluster running with no nodes and no add-ons. Turning the "
    "protection off in the same plan does not help.",
    check,
    caused_by=(cluster_replaced.NAME,),
    concern=Concern.DESTRUCTION,
)
