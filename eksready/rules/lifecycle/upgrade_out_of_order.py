from collections.abc import Iterator

from eksready.analysis.versions import MOST_SKEW, minor
from eksready.model.changes import PlannedAction, keeps
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, Severity
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "upgrade-out-of-order"


def check(cluster: Cluster) -> Iterator[Result]:
    target, change = minor(cluster.spec.version), cluster.change
    if target is None:
        return
    current = minor(change.previous_version) if change and change.action is PlannedAction.UPDATE else None
    if current is not None and target > current + 1:
        message = f"Cluster {cluster.name} would skip from 1.{current} to 1.{target}, which EKS refuses."
        fix = fixes.setting("upgrade one minor version in each apply", cluster.address, version=f"1.{current + 1}")
        yield Finding(NAME, Severity.ERROR, cluster.address, message, fix=fix)
    elif current is not None and target < current:
        # EKS's API has a rollback, whose conditions a plan does not show.
        severity = Severity.WARNING if target == current - 1 else Severity.ERROR
        message = f"Cluster {cluster.name} would go back from 1.{current} to 1.{target}."
        fix = fixes.setting("keep its version", cluster.address, version=f"1.{current}")
        yield Finding(NAME, severity, cluster.address, message, fix=fix)
    for group in cluster.node_groups:
        yield from _group(group, target, current if current != target else None)


def _group(group: NodeGroup, target: int, upgraded_from: int | None) -> Iterator[Result]:
    wanted, change = minor(group.spec.version), group.change
    if wanted is None or (change is None and group.status is None):
        return
    now = minor(change.previous_version) if change else wanted
    if wanted > target and change and not keeps(change):
        message = f"Node group {group.name} asks for 1.{wanted}, which is newer than its cluster's 1.{target}."
        fix = fixes.setting("use the cluster's", group.address, version=f"1.{target}")
        yield Finding(NAME, Severity.ERROR, group.address, message, fix=fix)
    elif target - wanted > MOST_SKEW:
        message = f"Node group {group.name} at 1.{wanted} trails 1.{target} by more than {MOST_SKEW} minor versions."
        yield Finding(NAME, Severity.WARNING, group.address, message, fix="upgrade the node group first")
    elif upgraded_from is not None and now is not None and now < upgraded_from < target:
        message = f"EKS may refuse to upgrade the cluster while node group {group.name} is at 1.{now}."
        fix = fixes.setting(
            "upgrade the node group in an apply of its own first", group.address, version=f"1.{upgraded_from}"
        )
        yield Finding(NAME, Severity.WARNING, group.address, message, fix=fix)


RULE = Rule(
    NAME,
    "An upgrade skips a version, or leaves nodes too far from the control plane.",
    "The control plane moves one minor version at a time. Nodes may never be ahead of it and may trail by three, and "
    "EKS asks that managed groups match it before it is upgraded.",
    check,
    concern=Concern.CLUSTER,
)
