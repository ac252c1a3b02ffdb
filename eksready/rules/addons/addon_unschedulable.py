from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import autoscaling, fargate, groups, installations, karpenter, releases, slips
from eksready.analysis.placement import Outlook, Placement, karpenter_will_launch, place
from eksready.catalogue import traits_of
from eksready.catalogue.system_software import KARPENTER
from eksready.model.addons import Addon
from eksready.model.changes import creates, keeps, updates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, NotChecked, Severity
from eksready.model.installations import Installation, Workload
from eksready.model.releases import Matter, Release
from eksready.model.unknown import Unknown
from eksready.model.wording import some
from eksready.rules import fixes, node_commands, unschedulable_fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-unschedulable"

_ON_FARGATE = (
    "without computeType, EKS may keep them off Fargate, and pods that are older than the profile stay Pending"
)
_ONCE_IT_RUNS = "run `eksready doctor` after the apply"
_OF_NETWORKING = "its chart is taken to supply the cluster's networking, and its pods are not known before they exist"


def check(cluster: Cluster) -> Iterator[Result]:
    judged = installations.with_known_pods(cluster)
    addresses = {each.address for each in judged}
    for release in (each for each in releases.in_code(cluster) if each.address not in addresses):
        yield NotChecked(NAME, release.address, _OF_NETWORKING, settled_by=_ONCE_IT_RUNS)
    for addon in judged:
        result = _of_release(cluster, addon) if isinstance(addon, Release) else _judge(cluster, addon)
        if isinstance(result, NotChecked):
            result = _before_karpenter(cluster, addon) or result
        if isinstance(result, NotChecked) and isinstance(addon, Addon) and addon.change:
            result = _as_far_as_seen(cluster, addon) or result
        if result:
            yield result


def _before_karpenter(cluster: Cluster, addon: Installation) -> Finding | None:
    """Karpenter's nodes are no place for pods that Terraform waits for before it lets Karpenter launch any."""
    waiting = karpenter.held_up_by(cluster, addon)
    seen = _judge(replace(cluster, unseen_compute=""), addon) if waiting and creates(addon.change) else None
    if not isinstance(seen, Finding) or seen.severity is not Severity.ERROR:
        return None
    cause = f"Karpenter can launch no node for it, since it is awaited by {some(waiting)}"
    return replace(seen, evidence=(*seen.evidence, cause))


def _of_release(cluster: Cluster, release: Release) -> Result | None:
    """Values that a plan hides are no ground for a warning: to place the pods is what they are mostly for."""
    deployments = autoscaling.deployments_to_place(cluster, release)
    if isinstance(deployments, Unknown):
        is_listed = bool(traits_of(release).workloads) or release.applied
        return NotChecked(NAME, release.address, deployments.reason, settled_by="" if is_listed else _ONCE_IT_RUNS)
    if Matter.COMPUTE in release.untouched:
        return None
    result = _judge(cluster, release)
    if not isinstance(result, NotChecked) or not release.change or not _may_be_new_to(cluster, release, deployments):
        return result
    doubt = release.spec.doubt or f"there may be other compute: {cluster.unseen_compute}"
    seen = _judge(replace(cluster, unseen_compute=""), replace(release, spec=replace(release.spec, doubt=doubt)))
    return seen if isinstance(seen, Finding) and seen.severity is Severity.WARNING else result


def _may_be_new_to(cluster: Cluster, release: Release, deployments: tuple[Workload, ...]) -> bool:
    """Whether its pods are likely to have no node but the plan's. One that runs already has found its place."""
    if cluster.installation(KARPENTER) and release.name != KARPENTER:
        return False
    if creates(release.change):
        return True
    old = cluster.transition
    before = replace(cluster, node_groups=old.old_groups, fargate_profiles=old.old_profiles, unseen_compute="")
    is_reshaped = any(updates(x.change, name) for x in cluster.node_groups for name in ("taint", "labels"))
    is_moved = any(updates(release.change, name) for name in ("values", "set"))
    return is_reshaped or is_moved or any(place(before, x.pod).outlook is Outlook.READY for x in deployments)


def _judge(cluster: Cluster, addon: Installation) -> Result | None:
    deployments = autoscaling.deployments_to_place(cluster, addon)
    if isinstance(deployments, Unknown):
        return NotChecked(NAME, addon.address, deployments.reason)
    # Kubernetes counts pods as ready for a while after their nodes have gone.
    deserted = cluster.seen.nodes == () and autoscaling.nothing_runs(cluster)
    placements = [(each, place(cluster, each.pod)) for each in deployments if deserted or not each.healthy]
    worst = max((placement.outlook for _, placement in placements), default=Outlook.READY)
    affected = [(each, placement) for each, placement in placements if placement.outlook is worst]
    # With no options at all, no-compute says it better.
    if worst is Outlook.READY or not affected[0][1].options:
        return None
    return _result(cluster, addon, [each for each, _ in affected], affected[0][1])


def _as_far_as_seen(cluster: Cluster, addon: Addon) -> Finding | None:
    """A warning when all that a plan does show is against the add-on."""
    changes = [addon.change, *(x.change for x in cluster.node_groups), *(x.change for x in cluster.fargate_profiles)]
    if addon.spec.malformed or all(each is None or keeps(each) for each in changes):
        return None
    if karpenter_will_launch(cluster) and not karpenter.held_up_by(cluster, addon):
        return None
    doubts = [f"there may be other compute: {cluster.unseen_compute}"] if cluster.unseen_compute else []
    if isinstance(addon.spec.configuration, Unknown):
        doubts.append(f"judged by its default configuration: {addon.spec.configuration.reason}")
        addon = replace(addon, spec=replace(addon.spec, configuration={}))
    seen = _judge(replace(cluster, unseen_compute=""), addon)
    if not isinstance(seen, Finding) or seen.severity is Severity.NOTE:
        return None
    message = f"{addon.name} may not run on any node, and then EKS will not report it ACTIVE."
    return replace(seen, severity=Severity.WARNING, message=message, evidence=(*seen.evidence, *doubts))


def _starts_empty(cluster: Cluster) -> bool:
    """A new cluster with no node and no Fargate has nowhere to run the autoscaler that would add one."""
    elsewhere = cluster.fargate_profiles or cluster.node_pools or cluster.unseen_compute
    return creates(cluster.change) and not elsewhere and all(x.spec.desired_size == 0 for x in cluster.node_groups)


def _result(cluster: Cluster, addon: Installation, workloads: list[Workload], placement: Placement) -> Result:
    evidence = placement.evidence()
    if placement.outlook is Outlook.UNKNOWN:
        return NotChecked(NAME, addon.address, "; ".join(evidence))
    if placement.outlook is Outlook.COMING:
        message = f"{addon.name} is waiting for a node that it can use."
        return Finding(NAME, Severity.NOTE, addon.address, message, evidence, converging=True)
    if placement.outlook is Outlook.ON_DEMAND:
        # A group at zero is no cause for alarm beside one that has nodes, and may take the pods.
        unsure = tuple(each for each in placement.options if each.outlook is Outlook.UNKNOWN and each.host)
        if unsure and not cluster.status:
            return NotChecked(NAME, addon.address, "; ".join(Placement(unsure).evidence()))
        if reasons := autoscaling.why_no_node_comes(cluster, addon, placement):
            message = f"{addon.name} cannot run: it needs a new node, and nothing will add one."
            wake = unschedulable_fixes.for_no_autoscaler(cluster, workloads[0], placement)
            return Finding(NAME, Severity.ERROR, addon.address, message, (*evidence, *reasons), wake, cause=reasons[0])
        if groups.has_autoscaler(cluster) or any(each.is_pool and not each.fit.obstacles for each in placement.options):
            return Finding(NAME, Severity.NOTE, addon.address, f"{addon.name} will need a new node.", evidence)
        if _starts_empty(cluster):
            message = f"{addon.name} cannot run: the new cluster has no node, not even for an autoscaler."
            grow = fixes.setting(
                "in the scaling_config of a group that it can use, set", "", min_size=1, desired_size=1
            )
            return Finding(NAME, Severity.ERROR, addon.address, message, evidence, grow)
        message = f"{addon.name} can run only on nodes that an autoscaler has yet to add."
        fix = "make sure that an autoscaler is already running, or give the group a minimum size of 1"
        evidence += (_ON_FARGATE,) if fargate.may_take(cluster, workloads[0].pod) else ()
        cure = unschedulable_fixes.for_cordons(cluster, workloads[0])
        cure = cure or node_commands.add_node(cluster, fix, workloads[0].pod)
        return Finding(NAME, Severity.WARNING, addon.address, message, evidence, cure, cause="; ".join(evidence))
    doubt = _ON_FARGATE if fargate.may_take(cluster, workloads[0].pod) else _doubt(addon, workloads[0], placement)
    names = "" if [each.name for each in workloads] == [addon.name] else f" ({', '.join(x.name for x in workloads)})"
    outcome = ", and EKS will not report it ACTIVE" if isinstance(addon, Addon) else ""
    if isinstance(addon, Release):
        outcome = releases.outcome(addon, workloads, is_sure=not doubt)
    # An apply that does not wait for the pods passes, and nodes may be added after it.
    fails = addon.applied or releases.awaits(addon, workloads)
    return Finding(
        NAME,
        Severity.ERROR if fails and not doubt else Severity.WARNING,
        addon.address,
        f"{addon.name}{names} {'may not' if doubt else 'cannot'} run on any node{outcome}.",
        (*evidence, *_slips(addon, workloads[0], placement), *([doubt] if doubt else [])),
        unschedulable_fixes.for_nowhere(cluster, addon, workloads, placement),
        cause="; ".join(evidence),
    )


def _slips(addon: Installation, workload: Workload, placement: Placement) -> Iterator[str]:
    for written, meant in slips.misspelt_keys(addon).items():
        yield f"its configuration has the key {'.'.join(written)}, which is a slip for {'.'.join(meant)}"
    taints = (each.taint for option in placement.options for each in option.fit.obstacles if each.taint)
    yield from slips.about_tolerations(workload.pod.tolerations, taints)


def _doubt(addon: Installation, workload: Workload, placement: Placement) -> str:
    traits = traits_of(addon).workload(workload.name)
    if isinstance(addon, Release) and not addon.applied:
        return addon.spec.doubt
    if addon.applied or traits is None or workload.pod.tolerations != traits.tolerations:
        return ""
    only_taints = any(all(each.taint for each in option.fit.obstacles) for option in placement.options)
    return traits.tolerations_doubt if only_taints else ""


RULE = Rule(
    NAME,
    "No node accepts an add-on's pods.",
    "EKS reports an add-on as ACTIVE only once its pods run. When taints, selectors, affinities or resource requests "
    "keep them off every node, Terraform waits until its timeout, gives no cause, and taints the add-on. The pods of "
    "a Helm release are judged in the same way.\n\n"
    "If a suitable node is on its way, this is a note. If only a node group that is scaled to zero would take the "
    "pods, it is a warning, unless an autoscaler is seen to run. If the autoscaler is down, or has nowhere to run "
    "itself, it is an error.\n\n"
    "A plan may not show all of the compute or all of the configuration. If the part that it does show refuses the "
    "pods, this is a warning. It is also a warning when only Fargate could take CoreDNS and `computeType` is not set, "
    "because only the running cluster shows whether EKS lets those pods onto Fargate.",
    check,
    caused_by=(
        "uninitialized-nodes",
        "karpenter-uninitialized",
        "nodes-not-ready",
        "nodes-cannot-join",
        "nodes-may-not-join",
        "nodes-cordoned",
        "drain-blocked",
        "startup-taint-stays",
        "autoscaler-down",
    ),
    link=Link.PLACEMENT,
    concern=Concern.PLACEMENT,
    question="placement",
)
