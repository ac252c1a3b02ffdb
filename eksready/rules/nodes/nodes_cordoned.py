from collections.abc import Iterator

from eksready.analysis import cordons, installations, release_health
from eksready.analysis.workloads import deployments_of
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER, KARPENTER
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.findings import Finding, Severity
from eksready.model.installations import Workload
from eksready.model.system import SystemSoftware
from eksready.model.unknown import known_items, known_or
from eksready.model.wording import plural, some
from eksready.rules import node_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "nodes-cordoned"


def check(cluster: Cluster) -> Iterator[Result]:
    left = cordons.left_cordoned(cluster) if cluster.seen.is_whole else ()
    if not left:
        return
    waiting: dict[str, str] = {}
    wanted: dict[str, Node] = {}
    for subject, name, workload in _workloads(cluster):
        if not workload.healthy and (nodes := cordons.keeping_out(cluster, workload.pod)):
            waiting[subject] = name
            wanted |= {each.name: each for each in nodes}
    applications = {x.address for x in cluster.releases if release_health.is_application(cluster, x)}
    names = some(dict.fromkeys(waiting.values()))
    if cordons.closes_the_cluster(cluster):
        nodes, message = left, "Every Ready node is cordoned, so no new pod can start."
    elif waiting.keys() - applications:
        nodes, message = tuple(wanted.values()), f"Every node that suits {names} is cordoned."
    else:
        return
    closed = {each.name for each in nodes}
    budgets = known_items(cluster.seen.budgets)
    held = (f"disruption budget {x}" for x in budgets if any(each.pod.node in closed for each in x.pods))
    yield Finding(
        NAME,
        Severity.ERROR,
        cluster.address,
        message,
        (
            f"{plural(len(nodes), 'node')} that no update or autoscaler is draining: {some(x.name for x in nodes)}",
            *([f"waiting for a node: {names}"] if waiting else []),
        ),
        node_commands.uncordon(cluster, nodes),
        affects=frozenset((*waiting, *held)),
    )


def _workloads(cluster: Cluster) -> Iterator[tuple[str, str, Workload]]:
    """Each with the subject of the findings about it, and its software's name."""
    for each in installations.with_known_pods(cluster):
        yield from ((each.address, each.name, workload) for workload in known_or(deployments_of(each), ()))
    if isinstance(cluster.seen.system, SystemSoftware):
        for name in (KARPENTER, CLUSTER_AUTOSCALER):
            yield from ((str(workload), name, workload) for workload in cluster.seen.system.workloads.get(name, ()))


RULE = Rule(
    NAME,
    "Nodes were left cordoned, and pods have no other place.",
    "It is an error when every Ready node is cordoned and no other node will come. It is also an error when only "
    "cordoned nodes suit the waiting pods of an add-on, an autoscaler, or a Helm release that the cluster depends "
    "on.\n\n"
    "The fix never uncordons a node that a node group update, Karpenter, Cluster Autoscaler or its Auto Scaling group "
    "is taking away. A `kubectl drain` leaves no mark that eksready can see, so make sure that nobody is running one "
    "before you uncordon.",
    check,
    needs_kubernetes=True,
    concern=Concern.COMPUTE,
)
