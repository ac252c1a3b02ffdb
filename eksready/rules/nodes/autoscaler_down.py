from collections.abc import Iterator

from eksready.analysis import autoscaling, cordons, health, installations
from eksready.analysis.autoscaling import NOWHERE_TO_RUN, SCALED_TO_ZERO, Outage
from eksready.analysis.placement import Outlook, place
from eksready.analysis.workloads import deployments_of
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER, KARPENTER
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.model.installations import Workload
from eksready.model.unknown import known_or
from eksready.rules import node_commands, pod_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "autoscaler-down"


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.node_pools and (outage := autoscaling.outage(cluster, KARPENTER)):
        yield _finding(cluster, "Karpenter", outage)
    outage = autoscaling.outage(cluster, CLUSTER_AUTOSCALER)
    # To scale it to 0 is the usual way to retire it.
    if cluster.node_groups and outage and outage.why != SCALED_TO_ZERO:
        yield _finding(cluster, "Cluster Autoscaler", outage)


def _finding(cluster: Cluster, title: str, outage: Outage) -> Finding:
    workload = outage.workload
    return Finding(
        NAME,
        Severity.WARNING if outage.why == SCALED_TO_ZERO else Severity.ERROR,
        str(workload),
        f"{title} {outage.why}, so it will add no node.",
        (*health.describe(workload), *outage.evidence),
        _fix(cluster, outage),
        affects=_waiting_for_a_node(cluster) | _releases_with(cluster, workload),
        cause="; ".join(place(cluster, workload.pod).evidence()) if outage.why == NOWHERE_TO_RUN else "",
    )


def _fix(cluster: Cluster, outage: Outage) -> Fix:
    workload = outage.workload
    if outage.why == NOWHERE_TO_RUN:
        if nodes := cordons.keeping_out(cluster, workload.pod):
            return node_commands.uncordon(cluster, nodes)
        advice = "give it a place that it does not manage: a node group with a minimum size of 1, or Fargate"
        return node_commands.add_node(cluster, advice, workload.pod)
    if outage.why == SCALED_TO_ZERO:
        return f"if that is not meant: `{pod_commands.scale(cluster, workload, 1)}`"
    return f"see why: `{pod_commands.why_down(cluster, workload)}`"


def _releases_with(cluster: Cluster, workload: Workload) -> frozenset[str]:
    found = ((x.address, known_or(x.status.workloads, ())) for x in cluster.releases if x.status)
    return frozenset(address for address, workloads in found if str(workload) in map(str, workloads))


def _waiting_for_a_node(cluster: Cluster) -> frozenset[str]:
    return frozenset(
        addon.address
        for addon in installations.with_known_pods(cluster)
        for each in known_or(deployments_of(addon), ())
        if not each.healthy and place(cluster, each.pod).outlook is Outlook.ON_DEMAND
    )


RULE = Rule(
    NAME,
    "Karpenter or Cluster Autoscaler has no ready pod, and will get none by itself.",
    "An autoscaler cannot add the node that it needs in order to run. It is an error when one has nowhere to run or "
    "keeps failing, and a warning when Karpenter has node pools and is scaled to 0.",
    check,
    caused_by=("uninitialized-nodes", "nodes-not-ready", "nodes-cannot-join", "nodes-cordoned"),
    needs_kubernetes=True,
    concern=Concern.COMPUTE,
)
