from collections.abc import Iterator

from eksready.model.changes import PlannedAction
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.rules.lifecycle import cluster_key_lost
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-key-changed"


def check(cluster: Cluster) -> Iterator[Result]:
    before, after, change = cluster.transition.before, cluster.transition.after, cluster.change
    if not before or not after or not change or change.action is not PlannedAction.UPDATE:
        return
    if "encryption_config" not in change.changed or before.key_arn == "" or after.key_arn in ("", before.key_arn):
        return
    # A key that is read during the apply may turn out to be the same one.
    verb = "may name" if isinstance(after.key_arn, Unknown) else "names"
    yield Finding(
        NAME,
        Severity.WARNING,
        cluster.address,
        f"The plan {verb} another KMS key for cluster {cluster.name}, which will go on using the old one.",
        (
            f"it is encrypted with {known_or(before.key_arn, 'a key that is marked sensitive')}",
            "the provider ignores a change of key_arn, so the apply succeeds and the next plan shows it again",
        ),
        "put the old key_arn back, and keep that key. Another key needs a new cluster",
    )


RULE = Rule(
    NAME,
    "The plan changes key_arn on a cluster that already has a key.",
    "EKS cannot change the KMS key of a cluster, and the provider ignores the change. The code then names a key that "
    "is not in use, and the key that is in use looks safe to delete.",
    check,
    caused_by=(cluster_key_lost.NAME,),
    concern=Concern.CLUSTER,
)
