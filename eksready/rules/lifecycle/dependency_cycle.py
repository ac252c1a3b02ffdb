from collections.abc import Iterator
from itertools import pairwise

from eksready.analysis import ordering
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Concern, Result, Rule

NAME = "dependency-cycle"


def check(cluster: Cluster) -> Iterator[Result]:
    names = ordering.cycle(cluster)
    for name, awaited in pairwise(names):
        addon = cluster.addon(name)
        if addon and awaited in addon.spec.after:
            yield Finding(
                NAME,
                Severity.ERROR,
                addon.address,
                f"{addon.name} ends up waiting for itself, so it can never be created.",
                (" -> ".join(names) + " (each waits for the next)",),
                f"do not order {addon.name} after {awaited}",
            )
            return


RULE = Rule(
    NAME,
    "Add-ons and nodes wait for each other.",
    "The constructs create the VPC CNI, kube-proxy and the Pod Identity agent before the nodes. They create every "
    "other add-on after the nodes and after its prerequisites. If an order of your own runs against that, the add-on "
    "ends up waiting for itself.",
    check,
    concern=Concern.REQUEST,
)
