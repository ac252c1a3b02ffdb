from collections.abc import Iterator

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.rules import addon_commands, fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-unhealthy"


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.seen.is_whole:
        return
    message, evidence = (
        f"Cluster {cluster.name} is {cluster.seen.phase}",
        tuple(f"EKS: {x}" for x in cluster.seen.issues),
    )
    if cluster.seen.phase == "FAILED":
        fix = "remove the cause that EKS names, then create the cluster again"
        yield Finding(NAME, Severity.ERROR, cluster.address, f"{message}.", evidence, _shown(cluster, fix))
    elif cluster.seen.issues:
        fix = "restore what EKS names. It can take hours to clear the issue afterwards"
        yield Finding(
            NAME, Severity.WARNING, cluster.address, f"{message}, with health issues.", evidence, _shown(cluster, fix)
        )
    elif cluster.seen.phase != "ACTIVE":
        yield Finding(NAME, Severity.NOTE, cluster.address, f"{message}.", converging=True)


def _shown(cluster: Cluster, advice: str) -> Fix:
    return fixes.with_command(cluster, advice, addon_commands.cluster_health(cluster), more=". See the resources' IDs")


RULE = Rule(
    NAME,
    "The control plane has failed, is changing, or has a health issue.",
    "EKS reports a health issue when something that the control plane uses is gone or full, such as its role, a "
    "subnet or its encryption key. The cluster may go on working until it next needs that, so an issue is a warning. "
    "A FAILED cluster is an error, and one that is being created, updated or deleted is a note.",
    check,
    concern=Concern.CLUSTER,
)
