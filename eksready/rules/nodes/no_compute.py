from collections.abc import Iterator

from eksready.analysis import health, installations, releases
from eksready.analysis.autoscaling import deployments_to_place
from eksready.analysis.placement import has_compute
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, Severity
from eksready.model.releases import Matter, Release
from eksready.model.unknown import known_or
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "no-compute"


def check(cluster: Cluster) -> Iterator[Result]:
    if has_compute(cluster):
        return
    for addon in installations.at_stake(cluster, Matter.COMPUTE):
        deployments = known_or(deployments_to_place(cluster, addon), ())
        if not deployments:
            continue
        is_waited_for = isinstance(addon, Addon) or (isinstance(addon, Release) and (addon.change or not addon.applied))
        if not is_waited_for and all(health.awaits_first_nodes(cluster, each) for each in deployments):
            message = f"{addon.name} is waiting for the cluster's first nodes."
            yield Finding(
                NAME, Severity.NOTE, addon.address, message, fix=fixes.add_compute(cluster), converging=True, cause=NAME
            )
        else:
            outcome = ", so it will never become ACTIVE" if isinstance(addon, Addon) else ""
            if isinstance(addon, Release):
                outcome = releases.outcome(addon, deployments)
            yield Finding(
                NAME,
                Severity.ERROR if addon.applied or releases.awaits(addon, deployments) else Severity.WARNING,
                addon.address,
                f"{addon.name} has nowhere to run{outcome}.",
                (f"cluster {cluster.name} has no nodes, node groups, node pools or Fargate profiles",),
                fixes.add_compute(cluster),
                cause=NAME,
            )


RULE = Rule(
    NAME,
    "An add-on needs pods to run, and the cluster has no compute.",
    "An add-on with a Deployment becomes ACTIVE only once its pods run. Without compute it stays DEGRADED, until "
    "Terraform gives up and taints it. An add-on that has only DaemonSets needs no nodes. The CoreDNS that EKS itself "
    "installs in a new cluster gives only a note while the cluster waits for its first nodes.",
    check,
    link=Link.PLACEMENT,
    concern=Concern.COMPUTE,
)
