from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from eksready.analysis import commands, health, stale_pods, stuck_nodes
from eksready.analysis.affected_addons import affected_by
from eksready.catalogue import traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.findings import Finding, Link, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.installations import DAEMON_SET, Pod
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import plural, some
from eksready.rules import fixes, pod_commands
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
        more = f". See whether it runs there with `{pod_commands.on_node(cluster, nodes[0])}`. If not"
        cure = fixes.with_command(cluster, fix, fixes.create_addon(cluster, name), more=more)
        return finding(f"the node pod of {name} removes it, and that is not an add-on of this cluster", cure)
    if isinstance(addon.status.workloads, Unknown):
        cure = fixes.with_command(cluster, "restart its pods there", pod_commands.on_node(cluster, nodes[0]))
        return finding(f"the driver's pods were not read: {addon.status.workloads.reason}", cure)
    if idle := [pod for each in stale_pods.left_their_taint(cluster, addon) for pod in each.pods]:
        why = f"the driver is ready there, and has not removed it: {some(pod.name for pod in idle)}"
        otherwise = f". If the taint stays, {_read_log(cluster, idle[0])}"
        return finding(why, instruct("restart those pods: ", fixes.heal(cluster), otherwise))
    pods = [pod for _, each in stale_pods.on_tainted_nodes(cluster, addon) for pod in each]
    if refused := [pod for pod in pods if pod.ready and pod.unchanged_for > _TIME_TO_REMOVE]:
        why = f"the driver has lately started there, and has not removed it: {some(pod.name for pod in refused)}"
        return finding(why, _read_log(cluster, refused[0]))
    if any(health.is_failing(pod) or pod.unchanged_for > stuck_nodes.grace(cluster) for pod in pods):
        sick = finding("the driver's pods there are not ready", pod_commands.heal_first(cluster, addon))
        return replace(sick, cause=addon.address)
    if pods or not health.is_healthy(addon.status):
        fix = f"if the taint stays, {_read_log(cluster, pods[0])}" if pods else ""
        return finding("the driver is starting there", fix, Severity.NOTE)
    agents = (pod_commands.describe(cluster, each) for each in addon.status.workloads if each.kind == DAEMON_SET)
    advice = f"let the node pods of {name} tolerate and select these nodes"
    return finding("the driver has no pod there", fixes.with_command(cluster, advice, *agents))


def _read_log(cluster: Cluster, pod: Pod) -> str:
    command = commands.kubectl(cluster, "logs", pod.name, "--all-containers", namespace=pod.spec.namespace)
    return f"see in the driver's log what refuses its change to the node: `{command}`"


RULE = Rule(
    NAME,
    "Nodes have a CSI driver's start-up taint, and nothing removes it.",
    "A start-up taint keeps pods off a node until the CSI driver's own pod on that node removes it. Without the "
    "driver, the taint stays. In a plan for a new cluster, it is a warning if nothing installs the driver. In a live "
    "cluster, it is an error after the grace period.\n\n"
    "If the driver's pod is ready and has left the taint in place, `heal` restarts it. That does not help a driver "
    "whose change to the node is refused, and the driver's log then says why.",
    check,
    needs_kubernetes=True,
    link=Link.NODE_START,
    concern=Concern.COMPUTE,
)
