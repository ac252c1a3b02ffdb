from collections.abc import Iterator

from eksready.analysis.restart import rescheduling, supply, system_pods
from eksready.analysis.restart.rescheduling import Refusal
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Proved, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import some
from eksready.rules import placement_fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "new-nodes-refuse-pods"


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.seen.looks_ahead or isinstance(cluster.seen.nodes, Unknown):
        return
    placed, agents = rescheduling.on_next_nodes(cluster), rescheduling.agents_on_next_nodes(cluster)
    for refusal in placed.refusals.values():
        outcome = "They will stay Pending once the present nodes are replaced"
        yield _finding(cluster, refusal, f"No new node would take the pods of {_names(refusal)}. {outcome}.")
    for refusal in agents.refusals.values():
        where = some(refusal.launchers, 3)
        message = f"A new node of {where} would get no pod of {_names(refusal)}, and so no working network."
        yield _finding(cluster, refusal, message)
    yield from (NotChecked(NAME, address, reason) for address, reason in placed.unknowns.items())
    if placed.is_yes and system_pods.were_all_read(cluster):
        yield Proved(NAME, "Each system Deployment has a group, a pool or a profile whose new nodes suit it.")
    if agents.is_yes:
        yield Proved(NAME, "The DaemonSets of the cluster's network would land on every new node.")


def _names(refusal: Refusal) -> str:
    return some((each.workload.name for each in refusal.workloads), 5)


def _finding(cluster: Cluster, refusal: Refusal, message: str) -> Finding:
    if refusal.launchers:
        cause = f"a new node of {some(refusal.launchers, 3)}: {'; '.join(refusal.mismatch.reasons)}"
    else:
        cause = "no group keeps a node for them, and Karpenter cannot launch the node that it needs itself"
    subject, fix = system_pods.subject_of(cluster, refusal.workloads), placement_fixes.for_next_nodes(cluster, refusal)
    return Finding(NAME, Severity.WARNING, subject, message, (cause, *_origins(refusal)), fix)


def _origins(refusal: Refusal) -> Iterator[str]:
    for taint in refusal.mismatch.taints:
        if node := next((x for x in refusal.nodes.values() if taint not in known_or(x.host.taints, ())), None):
            yield f"{node.name} lacks the taint {taint}. If a controller removes it, new nodes will lose it too"
    for key in dict.fromkeys(each.key for each in (*refusal.mismatch.selected, *refusal.mismatch.required)):
        node = next((each for each in refusal.nodes.values() if key in each.host.labels), None)
        if node and key in node.labels_by_hand:
            yield f"the label {key} was put on {node.name} by hand"
        elif node and not supply.is_set_by_platform(key):
            yield f"{node.name} has the label {key} from elsewhere. If a controller sets it, new nodes will get it too"


RULE = Rule(
    NAME,
    "The nodes that the groups and pools would launch do not suit a system pod that runs now.",
    "A label that was put on a node by hand disappears with that node. A taint that a node group or a node pool has "
    "gained may show only on its next node. Either way, pods that run today can have nowhere to go once the nodes are "
    "replaced. Only `doctor` looks for this, and it is a warning.\n\n"
    "A Deployment needs one node group, node pool or Fargate profile that takes its pods, and Karpenter needs one "
    "that it does not manage itself. The CNI and kube-proxy have to land on every new node. A label that user data "
    "may set is reported as not checked, unless Kubernetes shows that it was set by hand.",
    check,
    concern=Concern.PLACEMENT,
)
