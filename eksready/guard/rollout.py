"""Before a node group's update: name the budget that would end it in PodEvictionFailure 15 minutes later."""

from collections.abc import Callable, Collection

from eksready import live
from eksready.analysis.budgets import Blockage, blockages
from eksready.analysis.groups import GROUP_LABEL
from eksready.clients.aws import if_present
from eksready.clock import SystemClock
from eksready.errors import EksreadyError
from eksready.guard.console import Console
from eksready.guard.context import CONFIRMATION, Context, poll_interval
from eksready.guard.spec import Rollout, Spec
from eksready.live.budgets import read_budgets
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.unknown import Maybe, Unknown
from eksready.rules import drain_blocked


def run(spec: Spec, write: Callable[[str], None], enforcing: bool) -> None:
    context = Context.open(spec, Console(write), SystemClock(), enforcing=enforcing)
    check(context, "Stopped before the rollout, so no node was replaced.")


def check(context: Context, stopped: str) -> None:
    """Raises only if nodes are about to be replaced and waiting would not help. EKS waits for pods on their way."""
    groups = sorted(each.group for each in context.spec.rollouts if _replaces_nodes(context, each))
    started = context.clock.now()
    while groups:
        found = _blockages(context, groups)
        if isinstance(found, Unknown):
            context.console.show((), [NotChecked(drain_blocked.NAME, ", ".join(groups), found.reason)])
            return
        lasting = [(group, each) for group, each in found if each.permanent]
        if not lasting:
            return
        if not context.enforcing or context.clock.now() - started >= CONFIRMATION:
            findings = [_finding(group, each) for group, each in lasting]
            context.console.show(findings)
            raise EksreadyError(f"{findings[0].message} {stopped}")
        context.clock.sleep(poll_interval(started, context.clock.now()))


def _replaces_nodes(context: Context, wanted: Rollout) -> bool:
    """The same comparison that makes Terraform call UpdateNodegroupVersion."""
    eks, name = context.connection.aws.eks, context.connection.name
    reply = if_present(lambda: eks.describe_nodegroup(clusterName=name, nodegroupName=wanted.group))
    if reply is None:
        return False
    group = reply["nodegroup"]
    pairs = (
        (wanted.version, group.get("version")),
        (wanted.release_version, group.get("releaseVersion")),
        (wanted.template_version, group.get("launchTemplate", {}).get("version")),
    )
    return any(planned and planned != actual for planned, actual in pairs)


def _blockages(context: Context, groups: Collection[str]) -> Maybe[list[tuple[str, Blockage]]]:
    budgets = read_budgets(context.connection)
    if isinstance(budgets, Unknown):
        return budgets
    cluster = live.read_cluster(context.connection, (), context.spec.dialect)
    if isinstance(cluster.nodes, Unknown):
        return cluster.nodes
    nodes = {group: [x.name for x in cluster.nodes if x.host.labels.get(GROUP_LABEL) == group] for group in groups}
    return [(group, each) for group in groups for each in blockages(cluster, budgets, nodes[group], replaced=True)]


def _finding(group: str, blockage: Blockage) -> Finding:
    message = (
        f"The disruption budget {blockage.budget} would end the update of node group {group} in PodEvictionFailure."
    )
    fix = f"{blockage.fix}. To replace the nodes all the same, give the group force_update=True"
    return Finding(drain_blocked.NAME, Severity.ERROR, group, message, (str(blockage),), fix)
