"""Before a node group's update: name the budget that would end it in PodEvictionFailure 15 minutes later."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

from eksready.analysis.budgets import Blockage, blockages
from eksready.analysis.groups import GROUP_LABEL
from eksready.clients.aws import asking, if_present
from eksready.clock import SystemClock
from eksready.commands.guard import successor
from eksready.errors import EksreadyError
from eksready.model.compute import NAME_LABEL
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.guard_input import GuardInput, Rollout
from eksready.model.unknown import Maybe, Unknown
from eksready.reconcile.context import CONFIRMATION, Context, poll_interval
from eksready.reconcile.observation import observe
from eksready.reports.console import Console
from eksready.rules.lifecycle import drain_blocked
from eksready.sources.live.budgets import read_budgets

# So much of a long name is in each of its successors' names.
_KEPT = 50


def run(spec: GuardInput, write: Callable[[str], None], enforcing: bool) -> None:
    context = Context.open(spec, Console(write), SystemClock(), enforcing=enforcing)
    found = [(wanted, _in_eks(context, wanted)) for wanted in spec.rollouts]
    for wanted, existing in found:
        # After a replacement that failed, the cluster has the old group and the new one.
        outgoing = [each["nodegroupName"] for each in existing if successor.is_replaced(each, wanted)]
        failed = [each["nodegroupName"] for each in existing if each["status"] == "CREATE_FAILED"]
        for name in failed:
            successor.name_failed_group(context, name)
        if outgoing or failed or not existing:
            successor.await_addons(context, wanted.group)
        for name in () if wanted.forced else outgoing:
            successor.require_movable_pods(context, name, wanted)
    _check(context, found, "Stopped before the rollout, so no node was replaced.")


def check(context: Context, stopped: str) -> None:
    """Raises only if nodes are about to be replaced and waiting would not help. EKS waits for pods on their way."""
    _check(context, [(each, _in_eks(context, each)) for each in context.spec.rollouts if not each.forced], stopped)


def _check(context: Context, rollouts: Iterable[tuple[Rollout, Iterable[Mapping[str, Any]]]], stopped: str) -> None:
    groups = sorted(
        group["nodegroupName"]
        for wanted, existing in rollouts
        for group in existing
        if not wanted.forced and _replaces_nodes(group, wanted)
    )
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


def _in_eks(context: Context, wanted: Rollout) -> list[Mapping[str, Any]]:
    """A group that has been replaced has a suffix on its name, and only its label is still the name in the code."""
    eks, cluster = context.connection.aws.eks, context.connection.name
    with asking():
        pages = eks.get_paginator("list_nodegroups").paginate(clusterName=cluster)
        names = [name for page in pages for name in page["nodegroups"] if name.startswith(wanted.group[:_KEPT])]
    replies = (if_present(partial(eks.describe_nodegroup, clusterName=cluster, nodegroupName=x)) for x in names)
    groups = (reply["nodegroup"] for reply in replies if reply)
    return [x for x in groups if wanted.group in (x.get("labels", {}).get(NAME_LABEL), x["nodegroupName"])]


def _replaces_nodes(group: Mapping[str, Any], wanted: Rollout) -> bool:
    """The same comparison that makes Terraform call UpdateNodegroupVersion."""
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
    cluster = observe(context.connection, (), context.spec.dialect)
    if isinstance(cluster.seen.nodes, Unknown):
        return cluster.seen.nodes
    nodes = {group: [x.name for x in cluster.seen.nodes if x.host.labels.get(GROUP_LABEL) == group] for group in groups}
    return [(group, each) for group in groups for each in blockages(cluster, budgets, nodes[group], replaced=True)]


def _finding(group: str, blockage: Blockage) -> Finding:
    message = (
        f"The disruption budget {blockage.budget} would end the update of node group {group} in PodEvictionFailure."
    )
    fix = f"{blockage.fix}. To replace the nodes all the same, give the group force_update=True"
    return Finding(drain_blocked.NAME, Severity.ERROR, group, message, (str(blockage),), fix)
