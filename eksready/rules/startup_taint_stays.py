from collections.abc import Iterator

from eksready.catalogue import CATALOGUE
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import known_or
from eksready.rules.rule import Result, Rule

NAME = "startup-taint-stays"

_REMOVERS = {traits.startup_taint: name for name, traits in CATALOGUE.items() if traits.startup_taint}


def check(cluster: Cluster) -> Iterator[Result]:
    if not creates(cluster.change):
        return
    for group in cluster.node_groups:
        for taint in known_or(group.taints, ()):
            name = _REMOVERS.get(taint.key)
            if name and taint.is_hard and not cluster.addon(name) and name not in cluster.releases:
                yield Finding(
                    NAME,
                    Severity.WARNING,
                    group.address,
                    f"Nothing in the plan removes the taint {taint}, so group {group.name} may take no pods.",
                    (f"the node pod of {name} removes it, and the plan does not install that",),
                    f"add the {name} add-on, or remove the taint",
                )


RULE = Rule(
    NAME,
    "Nodes start with a CSI driver's taint, and the driver is not installed.",
    "A start-up taint keeps pods off a node until the driver's own pod there removes it. Without the driver it stays.",
    check,
)
