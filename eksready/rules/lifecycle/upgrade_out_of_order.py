from collections.abc import Iterator

from eksready.analysis import commands, upgrades
from eksready.analysis.upgrades import Step
from eksready.analysis.versions import MOST_SKEW, minor
from eksready.model.changes import PlannedAction, keeps
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Instruction, instruct
from eksready.model.unknown import Unknown, known_or
from eksready.rules import fixes
from eksready.rules.lifecycle.upgrade_insight import FORCED, HOW_TO_FORCE
from eksready.rules.rule import Concern, Result, Rule

NAME = "upgrade-out-of-order"

_ON_FARGATE = "eks.amazonaws.com/fargate-profile"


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
            yield from _group(cluster, group, target, current if current != target else None)


def _kubelets(cluster: Cluster, step: Step) -> Iterator[Finding | NotChecked]:
    """Nodes move after the control plane, so they are judged as they are."""
    if isinstance(cluster.seen.nodes, Unknown):
        yield NotChecked(NAME, cluster.address, cluster.seen.nodes.reason)
    restart = fixes.with_command(
        cluster,
        "restart their pods, which gives them nodes of the cluster's version",
        commands.kubectl(cluster, "get", "pods", "--all-namespaces", "--selector", _ON_FARGATE, "--output", "wide"),
    )
    too_old = upgrades.by_owner(cluster, upgrades.kubelets_before(cluster, step.target - MOST_SKEW))
    for owner, nodes in too_old.items():
        group = next((each for each in cluster.node_groups if each.address == owner), None)
        upgrade = _upgrade(cluster, "upgrade them first", group, step.current)
        subject, fix = (cluster.address, restart) if owner == upgrades.FARGATE else (owner, upgrade)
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
                advice = f"first give it a v1.{step.current} image, or make it an EKS add-on"
                fix = fixes.with_command(cluster, advice, fixes.create_addon(cluster, each.name))
                yield _beyond_skew(cluster, step, each.address, "kube-proxy", f"it runs {workload.image_tag}", fix)


def _beyond_skew(
    cluster: Cluster, step: Step, subject: str, what: str, evidence: str, fix: str | Instruction
) -> Finding:
    message = f"{what} would trail 1.{step.target} by more than the {MOST_SKEW} minor versions that Kubernetes allows."
    if cluster.spec.forces_upgrade:
        return Finding(NAME, Severity.WARNING, subject, message, (evidence, FORCED), fix)
    forced = f". To upgrade all the same, {HOW_TO_FORCE[cluster.dialect]}"
    fix = fix + forced if isinstance(fix, str) else instruct(fix, forced)
    return Finding(NAME, Severity.ERROR, subject, message, (evidence,), fix)


def _group(cluster: Cluster, group: NodeGroup, target: int, upgraded_from: int | None) -> Iterator[Result]:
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
        running = target if upgraded_from is None else upgraded_from
        yield Finding(
            NAME,
            Severity.WARNING,
            group.address,
            message,
            fix=_upgrade(cluster, "upgrade the node group first", group, running),
        )
    elif upgraded_from is not None and now is not None and now < upgraded_from < target:
        message = f"EKS may refuse to upgrade the cluster while node group {group.name} is at 1.{now}."
        fix = fixes.setting(
            "upgrade the node group in an apply of its own first", group.address, version=f"1.{upgraded_from}"
        )
        cure = _upgrade(cluster, "upgrade the node group first", group, upgraded_from)
        yield Finding(
            NAME, Severity.WARNING, group.address, message, fix=cure if commands.gives_commands(cluster) else fix
        )


def _upgrade(cluster: Cluster, advice: str, group: NodeGroup | None, version: int) -> str | Instruction:
    """EKS chooses the image only for a managed group that has none of its own."""
    if group is None or not group.managed or group.spec.ami_type == "CUSTOM":
        nodes = commands.kubectl(cluster, "get", "nodes", "--output", "wide")
        return fixes.with_command(cluster, advice, nodes, more=f", with an image for 1.{version}")
    update = commands.nodegroup(cluster, "update-nodegroup-version", group.name, "--kubernetes-version", f"1.{version}")
    more = f', which drains and replaces the nodes (in code: the group\'s version = "1.{version}")'
    return fixes.with_command(cluster, advice, update, more=more)


RULE = Rule(
    NAME,
    "An upgrade skips a version, or leaves nodes too far from the control plane.",
    "The control plane moves one minor version at a time. Nodes may never be newer than the control plane, and may be "
    "up to three minor versions older. EKS also asks that managed node groups and Fargate nodes match the control "
    "plane before it is upgraded.\n\n"
    "When eksready can read the live cluster, it is an error if the upgrade would leave a kubelet or a self-managed "
    "kube-proxy more than three versions behind, unless the cluster has `force_update_version`.",
    check,
    concern=Concern.CLUSTER,
)
