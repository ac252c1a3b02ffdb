"""Before a node group's update: name the budget that would end it in PodEvictionFailure 15 minutes later."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

from eksready.analysis.budgets import Blockage, blockages
from eksready.analysis.groups import GROUP_LABEL
from eksready.clients.aws import asking, if_present
from eksready.clock import SystemClock
from eksready.commands.guard import requests, successor
from eksready.errors import EksreadyError
from eksready.model.compute import NAME_LABEL
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.guard_input import GuardInput, Rollout
from eksready.model.unknown import Maybe, Unknown
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.observation import observe
from eksready.reconcile.polling import poll
from eksready.reconcile.timing import CONFIRMATION
from eksready.reports.console import Console
from eksready.rules.lifecycle import drain_blocked
from eksready.sources.live.budgets import read_budgets

# So much of a long name is in each of its successors' names.
_KEPT = 50


def run(given: GuardInput, console: Console, enforcing: bool) -> None:
    live = LiveCluster.of(given, console, SystemClock(), enforcing=enforcing)
    found = [(wanted, _in_eks(live, wanted)) for wanted in given.rollouts]
    for wanted, existing in found:
        # After a replacement that failed, the cluster has the old group and the new one.
        outgoing = [each["nodegroupName"] for each in existing if successor.is_replaced(each, wanted)]
        failed = [each["nodegroupName"] for each in existing if each["status"] == "CREATE_FAILED"]
        for name in failed:
            successor.name_failed_group(live, name)
        if (outgoing or not existing) and (refused := requests.refused_group(live, wanted)):
            raise EksreadyError(f"{refused.message} Stopped before creating node group {wanted.group}.")
        if outgoing or failed or not existing:
            successor.await_addons(live, wanted.group, given.node_addons)
        for name in () if wanted.forced else outgoing:
            successor.require_movable_pods(live, name, wanted)
    _check(live, found, "Stopped before the rollout, so no node was replaced.")


def check(live: LiveCluster, given: GuardInput, stopped: str) -> None:
    """Raises only if nodes are about to be replaced and waiting would not help. EKS waits for pods on their way."""
    _check(live, [(each, _in_eks(live, each)) for each in given.rollouts if not each.forced], stopped)


def _check(live: LiveCluster, rollouts: Iterable[tuple[Rollout, Iterable[Mapping[str, Any]]]], stopped: str) -> None:
    groups = sorted(
        group["nodegroupName"]
        for wanted, existing in rollouts
        for group in existing
        if not wanted.forced and _replaces_nodes(group, wanted)
    )
    if not groups:
        return
    for found, waited in poll(partial(_blockages, live, groups), live.connection.clock, live.console):
        if isinstance(found, Unknown):
            live.console.show((), [NotChecked(drain_blocked.NAME, ", ".join(groups), found.reason)])
            return
        lasting = [(group, each) for group, each in found if each.permanent]
        if not lasting:
            return
        if not live.enforcing or waited >= CONFIRMATION:
            findings = [_finding(group, each) for group, each in lasting]
            live.console.show(findings)
            raise EksreadyError(f"{findings[0].message} {stopped}")


def _in_eks(live: LiveCluster, wanted: Rollout) -> list[Mapping[str, Any]]:
    """A group that has been replaced has a suffix on its name, and only its label is still the name in the code."""
    eks, cluster = live.connection.aws.eks, live.connection.name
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


def _blockages(live: LiveCluster, groups: Collection[str]) -> Maybe[list[tuple[str, Blockage]]]:
    budgets = read_budgets(live.connection)
    if isinstance(budgets, Unknown):
        return budgets
    cluster = observe(live.connection, (), live.dialect)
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
