from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.changes import Action
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Result, Rule

NAME = "addon-removed"


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.change and cluster.change.action is Action.DELETE:
        return
    for addon in cluster.departing:
        # One that only changes its address is addon-exists's.
        if addon.preserved or not traits_of(addon).core or cluster.addon(addon.name):
            continue
        # Auto Mode may have taken over, and a cluster from another stack may be next to go.
        meant = cluster.auto_mode or cluster.change is None
        yield Finding(
            NAME,
            Severity.WARNING if meant else Severity.ERROR,
            addon.address,
            f"{addon.name} will be deleted with its pods, and the cluster stays.",
            ("preserve is not set in the state",),
            "keep the add-on, apply this, and only then remove it\npreserve = true",
        )


RULE = Rule(
    NAME,
    "The plan deletes a core add-on without preserve.",
    "EKS removes the workloads too, and the cluster loses DNS, pod networking or credentials. The provider reads "
    "preserve from the state, so it has to be applied before the removal. With Auto Mode, or a cluster that is not in "
    "the plan, this is a warning.",
    check,
)
