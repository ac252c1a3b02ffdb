from collections.abc import Iterator
from functools import partial

from eksready.analysis import commands, cordons, groups, health, installations
from eksready.analysis.budgets import Blockage, Hold, at_next_update, blockages, is_leaving
from eksready.model.cluster import Cluster
from eksready.model.compute import HealthIssue
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.unknown import Unknown, known_or
from eksready.rules import node_commands, pod_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "drain-blocked"


def check(cluster: Cluster) -> Iterator[Result]:
    budgets, nodes = cluster.seen.budgets, cluster.seen.nodes
    if budgets is None:
        return
    if isinstance(budgets, Unknown):
        yield NotChecked(NAME, cluster.address, budgets.reason)
    elif isinstance(nodes, Unknown):
        yield NotChecked(NAME, cluster.address, nodes.reason)
    else:
        now = blockages(cluster, budgets, {node.name for node in nodes if is_leaving(node)})
        left = {node.name for node in cordons.left_cordoned(cluster)} if now else set()
        is_closed = bool(left) and cordons.closes_the_cluster(cluster)
        for each in now:
            if not _is_untried(each, left):
                yield _under_way(cluster, each)
            elif not is_closed:
                yield _untried(cluster, each)
        named = {str(each.budget) for each in now}
        yield from (_to_come(cluster, x) for x in at_next_update(cluster, budgets) if str(x.budget) not in named)
        for group in cluster.node_groups:
            if group.status and isinstance(errors := group.status.update_errors, Unknown):
                yield NotChecked(NAME, group.address, f"whether its last update failed: {errors.reason}")


def _is_untried(blockage: Blockage, left_cordoned: set[str]) -> bool:
    """A drain would have made the evictions that the budget still allows, so these nodes are only cordoned."""
    is_unused = blockage.hold is Hold.NO_ROOM and blockage.budget.allowed > 0
    return is_unused and all(each.pod.node in left_cordoned for each in blockage.pods)


def _untried(cluster: Cluster, blockage: Blockage) -> Finding:
    held = blockage.pods[0]
    message = f"{held.pod.node} is cordoned, and a drain of it would stop at {held}, which may not be evicted."
    return Finding(NAME, Severity.WARNING, _subject(blockage), message, (str(blockage),), _fix(cluster, blockage))


def _under_way(cluster: Cluster, blockage: Blockage) -> Finding:
    node = blockage.pods[0].pod.node
    if not blockage.permanent:
        message = f"The drain of {node} has to wait for a disruption budget."
        return Finding(NAME, Severity.NOTE, _subject(blockage), message, (str(blockage),), converging=True)
    message = f"The drain of {node} cannot finish, because {blockage.pods[0]} may not be evicted."
    waiting = {each.pod.uid for each in blockage.budget.pods if each.pod.unschedulable}
    affected = frozenset(_failed_updates(cluster, blockage)) | _owners(cluster, waiting)
    fix = _fix(cluster, blockage)
    return Finding(NAME, Severity.ERROR, _subject(blockage), message, (str(blockage),), fix, affects=affected)


def _to_come(cluster: Cluster, blockage: Blockage) -> Finding:
    failed = _failed_updates(cluster, blockage)
    message = f"A node update or removal will stop at {blockage.pods[0]}, which may not be evicted."
    severity = Severity.ERROR if failed else Severity.WARNING
    evidence = (str(blockage), *(f"the update of {group} failed with {issue}" for group, issue in failed.items()))
    failing = {x.pod.uid for x in blockage.budget.pods if blockage.hold is Hold.FAILING and health.is_failing(x.pod)}
    cause, fix = min(_owners(cluster, failing), default=""), _fix(cluster, blockage)
    return Finding(NAME, severity, _subject(blockage), message, evidence, fix, affects=frozenset(failed), cause=cause)


def _fix(cluster: Cluster, blockage: Blockage) -> Fix:
    if not commands.gives_commands(cluster):
        return blockage.fix
    budget, pod = blockage.budget, blockage.pods[0].pod
    kubectl = partial(commands.kubectl, cluster, namespace=budget.namespace)
    if blockage.hold is Hold.NO_ROOM:
        advice = f"if the cluster is being deleted, delete the budget {budget}. Otherwise, add a node that it can use"
        return node_commands.add_node(cluster, advice, pod.spec)
    if blockage.hold is Hold.FAILING:
        failing = next(each.pod for each in budget.pods if not each.pod.ready and health.is_failing(each.pod))
        return instruct(f"{blockage.fix}. See why it fails", pod_commands.why(cluster, failing))
    if blockage.hold is Hold.NO_SLACK and 0 < budget.expected <= budget.required:
        patch = '{"spec":{"minAvailable":null,"maxUnavailable":1}}'
        outage = ", so its only pod is down during a drain" if budget.expected == 1 else ""
        advice = (
            f"{blockage.fix}. This does the latter"
            if "add a replica" in blockage.fix
            else f"{blockage.fix}. This does so"
        )
        return instruct(
            f"{advice}{outage} (in code: maxUnavailable: 1, wherever the budget is declared)",
            kubectl("patch", "pdb", budget.name, "--type", "merge", "--patch", patch),
        )
    shown = () if blockage.hold is Hold.OVERLAP else (budget.name,)
    return instruct(f"{blockage.fix}. See the selector and the limit", kubectl("describe", "pdb", *shown))


def _subject(blockage: Blockage) -> str:
    return f"disruption budget {blockage.budget}"


def _failed_updates(cluster: Cluster, blockage: Blockage) -> dict[str, HealthIssue]:
    """The groups whose update failed on an eviction, and on whose nodes this budget holds a pod."""
    blocked_nodes = {each.pod.node for each in blockage.pods}
    return {
        group.address: issue
        for group in cluster.node_groups
        if group.status
        for issue in (*group.status.issues, *known_or(group.status.update_errors, ()))
        if issue.code == "PodEvictionFailure"
        and any(node.name in blocked_nodes for node in groups.nodes_of(cluster, group))
    }


def _owners(cluster: Cluster, pods: set[str]) -> frozenset[str]:
    """The add-ons that have any of the pods with these UIDs."""
    return frozenset(
        addon.address
        for addon in installations.with_known_pods(cluster)
        if addon.status and not isinstance(addon.status.workloads, Unknown)
        if any(pod.uid in pods for workload in addon.status.workloads for pod in workload.pods)
    )


RULE = Rule(
    NAME,
    "A disruption budget keeps a pod on a node that is, or will be, drained.",
    "Waiting does not help when a budget allows no unavailable pod, when another budget selects the same pod, or when "
    "Kubernetes cannot count the budget's pods. Nor does it help when the budget waits for a pod that keeps failing, "
    "or that no node will take.\n\n"
    "Such a budget is an error when a node is being drained, or after a node group's update has ended in "
    "PodEvictionFailure. Otherwise it is a warning about the next update. A budget that only waits for a pod to start "
    "gives a note. If a node is cordoned and the budget still has an unused eviction, nobody is draining that node, "
    "so it gives at most a warning.",
    check,
    caused_by=("nodes-cordoned",),
    concern=Concern.COMPUTE,
)
