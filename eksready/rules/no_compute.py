from collections.abc import Iterator

from eksready.analysis.placement import has_compute
from eksready.analysis.workloads import deployments_of
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import known_or
from eksready.rules import fixes
from eksready.rules.rule import Result, Rule

NAME = "no-compute"


def check(cluster: Cluster) -> Iterator[Result]:
    if has_compute(cluster):
        return
    for addon in cluster.addons:
        if known_or(deployments_of(addon), ()):
            yield Finding(
                NAME,
                Severity.ERROR,
                addon.address,
                f"{addon.name} has nowhere to run, so it will never become ACTIVE.",
                (f"cluster {cluster.name} has no nodes, node groups, node pools or Fargate profiles",),
                fixes.add_compute(cluster),
            )


RULE = Rule(
    NAME,
    "An add-on needs pods to run, and the cluster has no compute.",
    "An add-on with a Deployment is ACTIVE only once its pods run. Without compute it stays DEGRADED until Terraform "
    "gives up and taints it. Add-ons that have only DaemonSets do not need nodes.",
    check,
)
