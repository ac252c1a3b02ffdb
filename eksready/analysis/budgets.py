"""Which disruption budget, and which pod, holds up the drain of some nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto

from eksready.analysis import health
from eksready.analysis.fit import fit
from eksready.analysis.placement import Outlook, place
from eksready.frozen import frozen
from eksready.model.budgets import Budget, GuardedPod
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.installations import DAEMON_SET, Pod
from eksready.model.scheduling import CORDON
from eksready.model.unknown import Unknown, known_or

_LEAVING = ("karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler")
# A drain leaves these alone. A static pod's owner is its node.
_STAYS = (DAEMON_SET, "Node")


class Hold(Enum):
    """Why a disruption budget allows no eviction of a pod."""

    OVERLAP = auto()
    """The eviction API refuses any pod that has two budgets."""
    NO_SLACK = auto()
    """It allows no eviction even when every pod is healthy."""
    UNCOUNTABLE = auto()
    """Kubernetes cannot tell how many pods there should be, as for a Job's, and so allows no eviction."""
    NO_ROOM = auto()
    """It waits for a replacement that no node will take."""
    FAILING = auto()
    """It waits for pods that keep failing."""
    RECOVERING = auto()
    """It waits for pods that are on their way."""


@frozen
class Blockage:
    """A disruption budget that stops a drain, with the reason and the fix."""

    budget: Budget
    pods: tuple[GuardedPod, ...]
    """Those on the drained nodes that it holds. Never empty."""
    hold: Hold
    why: str
    fix: str = ""

    @property
    def permanent(self) -> bool:
        """Waiting will not help."""
        return self.hold is not Hold.RECOVERING

    def __str__(self) -> str:
        first, more = self.pods[0], f" and {len(self.pods) - 1} more" if self.pods[1:] else ""
        held = f"pod {first} on {first.pod.node}{more}"
        return f"disruption budget {self.budget} ({self.budget.limit}) holds {held}: {self.why}"


def is_leaving(node: Node) -> bool:
    """Cordoned, or marked by an autoscaler for removal."""
    return node.cordoned or any(taint.key in _LEAVING for taint in known_or(node.host.taints, ()))


def blockages(
    cluster: Cluster, budgets: Iterable[Budget], nodes: Collection[str], *, replaced: bool = False
) -> tuple[Blockage, ...]:
    """What blocks, or would block, a drain of the named nodes. Those that will never clear come first.

    With ``replaced``, new nodes of the same kind join before the drain, as in a managed group's update.
    """
    budgets, drained = tuple(budgets), frozenset(nodes)
    covering: dict[str, list[Budget]] = defaultdict(list)
    for budget in budgets:
        for each in budget.pods:
            covering[each.pod.uid].append(budget)
    after = _during(cluster, drained, replaced)
    found = []
    for budget in budgets:
        evicted = [x for x in budget.pods if x.pod.node in drained and x.started and x.owner not in _STAYS]
        if blockage := _overlap(budget, evicted, covering) or _shortage(after, budget, evicted):
            found.append(blockage)
    return tuple(sorted(found, key=lambda each: not each.permanent))


def at_next_update(cluster: Cluster, budgets: Iterable[Budget]) -> tuple[Blockage, ...]:
    """What would stop the replacement of the nodes for good."""
    nodes = {node.name for node in known_or(cluster.seen.nodes, ()) if not node.is_fargate}
    return tuple(each for each in blockages(cluster, budgets, nodes, replaced=True) if each.permanent)


def _during(cluster: Cluster, drained: frozenset[str], replaced: bool) -> Cluster:
    """The cluster in which the evicted pods have to find a place."""
    if isinstance(cluster.seen.nodes, Unknown):
        return cluster

    def successor(node: Node) -> Node:
        taints = tuple(taint for taint in known_or(node.host.taints, ()) if not taint.is_lifecycle)
        return Node(node.name, replace(node.host, taints=taints))

    def changed(node: Node) -> Node:
        return successor(node) if replaced else replace(node, cordoned=True)

    return replace(
        cluster,
        status=replace(
            cluster.seen, nodes=tuple(changed(node) if node.name in drained else node for node in cluster.seen.nodes)
        ),
    )


def _overlap(budget: Budget, evicted: list[GuardedPod], covering: Mapping[str, list[Budget]]) -> Blockage | None:
    # Reported once, under the first of a pod's budgets.
    shared = tuple(each for each in evicted if covering[each.pod.uid][1:] and covering[each.pod.uid][0] is budget)
    if not shared:
        return None
    others = ", ".join(map(str, covering[shared[0].pod.uid][1:]))
    why = f"it is also selected by {others}, and Kubernetes evicts no pod that has two budgets"
    return Blockage(budget, shared, Hold.OVERLAP, why, "delete one of the budgets, or narrow its selector")


def _shortage(after: Cluster, budget: Budget, evicted: list[GuardedPod]) -> Blockage | None:
    unready_may_go = budget.frees_unready or budget.healthy >= budget.required > 0 or budget.allowed > 0
    held = tuple(each for each in evicted if each.pod.ready or not unready_may_go)
    if len(held) <= budget.allowed:
        return None
    # Such a budget never becomes current.
    if budget.sync_failure:
        why = f"Kubernetes cannot count its pods, so it allows no eviction ({budget.sync_failure})"
        fix = "give it a whole number as minAvailable, let it select only pods whose owner has replicas, or delete it"
        return Blockage(budget, held, Hold.UNCOUNTABLE, why, fix)
    if not budget.current:
        return Blockage(budget, held, Hold.RECOVERING, "it has just been changed, and its pods are not counted yet")
    loosen = "loosen the budget, or delete it"
    if 0 < budget.expected <= budget.required:
        why = f"it needs {budget.required} healthy of {budget.expected}, so it never allows an eviction"
        more = "" if budget.limit.startswith("max") else "add a replica, or "
        return Blockage(budget, held, Hold.NO_SLACK, why, f"{more}let it allow one pod to be unavailable")
    if not any(each.owner for each in budget.pods):
        why = "its pods have no controller, so nothing replaces one that is evicted"
        return Blockage(budget, held, Hold.NO_SLACK, why, f"delete the pod yourself, or {loosen}")
    if not _has_room(after, held[-1].pod):
        waiting = next((each for each in budget.pods if each.pod.unschedulable), None)
        which = f"the replacement {waiting}" if waiting else "a replacement"
        closed = all(node.cordoned for node in known_or(after.seen.nodes, ()) if not node.is_fargate)
        why = f"{which} cannot be scheduled: {'every node is cordoned' if closed else 'no other node accepts it'}"
        fix = f"add or uncordon a node that it can use. If the cluster is being deleted, delete the budget {budget}"
        return Blockage(budget, held[budget.allowed :], Hold.NO_ROOM, why, fix)
    if budget.allowed:
        return None
    counts = f"{budget.healthy} of {budget.expected} pods are healthy and it needs more than {budget.required}"
    unready = [each for each in budget.pods if not each.pod.ready]
    failing = [each for each in unready if health.is_failing(each.pod)]
    if failing and budget.expected - len(failing) <= budget.required:
        why = f"{counts}, but {failing[0]} is in {failing[0].pod.waiting}"
        return Blockage(budget, held, Hold.FAILING, why, f"get {failing[0]} healthy, or {loosen}")
    return Blockage(budget, held, Hold.RECOVERING, f"{counts}; evictions go on once another is ready")


def _has_room(cluster: Cluster, pod: Pod) -> bool:
    """False only when it is sure that a pod like this one has nowhere to go."""
    nodes = known_or(cluster.seen.nodes, ())
    if pod.on_fargate or any(each.tolerates(CORDON) for each in pod.spec.tolerations):
        return True
    # The usual answer, without judging every node.
    if any(
        node.ready and not node.cordoned and not node.is_fargate and fit(pod.spec, node.host).certain for node in nodes
    ):
        return True
    return place(cluster, pod.spec).outlook is not Outlook.NOWHERE
