from collections.abc import Iterator

from eksready.analysis import upgrades
from eksready.analysis.upgrades import Step
from eksready.analysis.versions import MOST_SKEW, minor
from eksready.model.changes import PlannedAction, keeps
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.rules import fixes
from eksready.rules.lifecycle.upgrade_insight import FORCED, HOW_TO_FORCE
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
        path = " -> ".join(f"1.{each}" for each in range(current, target + 1))
        evidence = (f"the way there is {path}, with the add-ons and the nodes following at each step",)
        yield Finding(NAME, Severity.ERROR, cluster.address, message, evidence, fix)
    elif current is not None and target < current:
        # EKS's API has a rollback, whose conditions a plan does not show.
        severity = Severity.WARNING if target == current - 1 else Severity.ERROR
        message = f"Cluster {cluster.name} would go back from 1.{current} to 1.{target}."
        fix = fixes.setting("keep its version", cluster.address, version=f"1.{current}")
        yield Finding(NAME, severity, cluster.address, message, fix=fix)
    step = upgrades.step_of(cluster)
    seen = [*_kubelets(cluster, step), *_own_proxy(cluster, step)] if step and cluster.status else []
    yield from seen
    for group in cluster.node_groups:
        if all(each.subject != group.address for each in seen):
            yield from _group(group, target, current if current != target else None)


def _kubelets(cluster: Cluster, step: Step) -> Iterator[Finding | NotChecked]:
    """Nodes move after the control plane, so they are judged as they are."""
    if isinstance(cluster.seen.nodes, Unknown):
        yield NotChecked(NAME, cluster.address, cluster.seen.nodes.reason)
    restart = "restart their pods, which gives them nodes of the cluster's version"
    too_old = upgrades.by_owner(cluster, upgrades.kubelets_before(cluster, step.target - MOST_SKEW))
    for owner, nodes in too_old.items():
        subject, fix = (cluster.address, restart) if owner == upgrades.FARGATE else (owner, "upgrade them first")
        yield _beyond_skew(cluster, step, subject, "Kubelets", upgrades.counted(nodes), fix)
    behind = [each for each in upgrades.kubelets_before(cluster, step.current) if each.is_fargate]
    if behind and upgrades.FARGATE not in too_old:
        message = f"EKS may refuse to upgrade the cluster while Fargate nodes are older than 1.{step.current}."
        yield Finding(NAME, Severity.WARNING, cluster.address, message, (upgrades.counted(behind),), restart)


def _own_proxy(cluster: Cluster, step: Step) -> Iterator[Finding | NotChecked]:
    """A kube-proxy that is an add-on is version-unsupported's."""
    for each in cluster.self_managed:
        for workload in known_or(each.status.workloads, ()) if each.name == "kube-proxy" and each.status else ():
            if workload.desired and step.target - (minor(workload.image_tag) or step.target) > MOST_SKEW:
                fix = f"first give it a v1.{step.current} image, or make it an EKS add-on"
                yield _beyond_skew(cluster, step, each.address, "kube-proxy", f"it runs {workload.image_tag}", fix)


def _beyond_skew(cluster: Cluster, step: Step, subject: str, what: str, evidence: str, fix: str) -> Finding:
    message = f"{what} would trail 1.{step.target} by more than the {MOST_SKEW} minor versions that Kubernetes allows."
    if cluster.spec.forces_upgrade:
        return Finding(NAME, Severity.WARNING, subject, message, (evidence, FORCED), fix)
    fix = f"{fix}. To upgrade all the same, {HOW_TO_FORCE[cluster.dialect]}"
    return Finding(NAME, Severity.ERROR, subject, message, (evidence,), fix)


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
    "EKS asks that managed groups and Fargate nodes match it before it is upgraded. Where the cluster is read, a "
    "kubelet or a self-managed kube-proxy that the upgrade would leave further behind is an error.",
    check,
    concern=Concern.CLUSTER,
)
