from collections.abc import Iterator, Mapping

from eksready.analysis.workloads import deployments_of
from eksready.catalogue import traits_of
from eksready.model.cluster import Cluster
from eksready.model.configuration import lookup
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "eviction-blocked"

_ROLLS_NODES = frozenset({"version", "release_version", "launch_template"})


def check(cluster: Cluster) -> Iterator[Result]:
    rolling = [
        group
        for group in cluster.node_groups
        if group.managed and group.change and group.change.changed & _ROLLS_NODES and not group.spec.forces_updates
    ]
    for addon in cluster.addons if rolling else ():
        for workload in known_or(deployments_of(addon), ()):
            traits = traits_of(addon).workload(workload.name)
            path = (*(traits.prefix if traits else ()), "podDisruptionBudget")
            if _allows_no_eviction(lookup(known_or(addon.spec.configuration, {}), path), workload.desired):
                why, fix = f"{'.'.join(path)} lets no pod of {workload} go", "allow one pod to be unavailable"
            elif any(
                x.operator == "Exists" and not x.key and x.effect in ("", "NoSchedule")
                for x in workload.pod.tolerations
            ):
                why = f"{workload} tolerates every taint, so its pods return to the node that is being drained"
                fix = "tolerate only the taints that the nodes have"
            else:
                continue
            message = f"{addon.name} may stop the update of node group {rolling[0].name} with PodEvictionFailure."
            yield Finding(NAME, Severity.WARNING, addon.address, message, (why,), fix)


def _allows_no_eviction(budget: object, replicas: int) -> bool:
    if not isinstance(budget, Mapping) or budget.get("enabled") is False:
        return False
    least = budget.get("minAvailable")
    keeps_all = least == "100%" or (isinstance(least, int) and least >= replicas)
    return keeps_all or budget.get("maxUnavailable") in (0, "0", "0%")


RULE = Rule(
    NAME,
    "A node group is rolled, and an add-on's pods cannot be drained from it.",
    "EKS gives up on a node group's update when it cannot drain a node in 15 minutes. That happens when a disruption "
    "budget allows no eviction. It also happens when a Deployment tolerates every taint, because its pods return to "
    "the node that is being drained.\n\n"
    "This rule reads only the add-ons' configuration. drain-blocked judges the budgets of your own workloads, which "
    "takes a live cluster.",
    check,
    concern=Concern.CHANGE,
)
