from collections.abc import Iterator
from datetime import timedelta

from eksready.analysis import health, stale_pods, stuck_nodes
from eksready.analysis.affected_addons import affected_by
from eksready.catalogue import traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.findings import Finding, Link, Severity
from eksready.model.fixes import Fix, RunHeal, instruct
from eksready.model.installations import Pod
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import plural, some
from eksready.rules.rule import Concern, Result, Rule

NAME = "startup-taint-stays"

_TIME_TO_REMOVE = timedelta(minutes=1)


def check(cluster: Cluster) -> Iterator[Result]:
    for driver, nodes in stuck_nodes.awaiting_drivers(cluster).items():
        yield _kept(cluster, driver, nodes)
    if not creates(cluster.change):
        return
    for group in cluster.node_groups:
        for taint in known_or(group.spec.taints, ()):
            name = stuck_nodes.TAINT_REMOVERS.get(taint.key)
            if name and taint.is_hard and not cluster.installation(name):
                yield Finding(
                    NAME,
                    Severity.WARNING,
                    group.address,
                    f"Nothing in the plan removes the taint {taint}, so group {group.name} may take no pods.",
                    (f"the node pod of {name} removes it, and the plan does not install that",),
                    f"add the {name} add-on, or remove the taint",
                )


def _kept(cluster: Cluster, name: str, nodes: list[Node]) -> Finding:
    def finding(why: str, fix: Fix, severity: Severity = Severity.ERROR) -> Finding:
        message = f"The taint {traits_of(name).startup_taint} is still on {plural(len(nodes), 'node')}."
        evidence = (some(node.name for node in nodes), why)
        converging, affected = severity is Severity.NOTE, affected_by(cluster, nodes)
        return Finding(NAME, severity, cluster.address, message, evidence, fix, converging, affects=affected)

    addon = cluster.addon(name)
    if addon is None or addon.status is None:
        fix = f"add the {name} add-on, or if you installed the driver yourself, restart its pods on these nodes"
        return finding(f"the node pod of {name} removes it, and that is not an add-on of this cluster", fix)
    if isinstance(addon.status.workloads, Unknown):
        return finding(f"the driver's pods were not read: {addon.status.workloads.reason}", "restart its pods there")
    if idle := [pod for each in stale_pods.left_their_taint(cluster, addon) for pod in each.pods]:
        why = f"the driver is ready there, and has not removed it: {some(pod.name for pod in idle)}"
        otherwise = f". If the taint stays, {_read_log(idle[0])}"
        return finding(why, instruct("restart those pods: ", RunHeal(cluster.name), otherwise))
    pods = [pod for _, each in stale_pods.on_tainted_nodes(cluster, addon) for pod in each]
    if refused := [pod for pod in pods if pod.ready and pod.unchanged_for > _TIME_TO_REMOVE]:
        why = f"the driver has lately started there, and has not removed it: {some(pod.name for pod in refused)}"
        return finding(why, _read_log(refused[0]))
    if any(health.is_failing(pod) or pod.unchanged_for > stuck_nodes.grace(cluster) for pod in pods):
        return finding("the driver's pods there are not ready", f"get {name} healthy first")
    if pods or not health.is_healthy(addon.status):
        fix = f"if the taint stays, {_read_log(pods[0])}" if pods else ""
        return finding("the driver is starting there", fix, Severity.NOTE)
    return finding("the driver has no pod there", f"let the node pods of {name} tolerate and select these nodes")


def _read_log(pod: Pod) -> str:
    command = f"kubectl -n {pod.spec.namespace} logs {pod.name} --all-containers"
    return f"see in the driver's log what refuses its change to the node: `{command}`"


RULE = Rule(
    NAME,
    "Nodes have a CSI driver's start-up taint, and nothing removes it.",
    "A start-up taint keeps pods off a node until the driver's own pod there removes it. Without the driver it stays. "
    "In a live cluster it is an error after the grace period, and `heal` restarts a driver pod that is ready and "
    "has left the taint. That does not help a driver whose change to the node is refused: its log says why.",
    check,
    needs_kubernetes=True,
    link=Link.NODE_START,
    concern=Concern.COMPUTE,
)
