"""Can these pods run in this cluster: now, soon, on demand, or never?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from enum import IntEnum

from eksready.analysis import fargate, groups, joining, karpenter, pools, stuck_nodes
from eksready.analysis.fit import Barrier, Fit, Obstacle, fit
from eksready.analysis.workloads import deployments_of
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.compute import FargateProfile, Node, NodeGroup
from eksready.model.installations import Installation
from eksready.model.releases import Release
from eksready.model.scheduling import CORDON, Host, PodSpec, Taint
from eksready.model.start_up import UNINITIALIZED
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import plural

START_UP_GRACE = timedelta(minutes=15)
"""How long a node may take to become useful. It is also EKS's deadline for a managed group's nodes."""

_MISLED = Obstacle(Barrier.UNINITIALIZED, "Karpenter is waiting for the nodes that are stuck")


class Outlook(IntEnum):
    """How soon a place can run a pod, from best to worst."""

    READY = 0
    COMING = 1
    ON_DEMAND = 2
    """Something could launch a node, but only once pods are Pending."""
    UNKNOWN = 3
    NOWHERE = 4


@frozen
class Option:
    """One node, group, pool or Fargate profile, judged as a place for a pod."""

    title: str
    offers: Outlook
    """What it gives a pod that fits."""
    fit: Fit
    host: Host | None = None
    note: str = ""
    is_node: bool = False
    is_pool: bool = False

    @property
    def outlook(self) -> Outlook:
        if self.fit.obstacles:
            return Outlook.NOWHERE
        # Nodes that are on their way will show what is unknown, and a pool picks labels to suit the pod.
        return Outlook.UNKNOWN if self.fit.unknowns and self.offers is Outlook.READY else self.offers

    @property
    def awaits_cloud(self) -> bool:
        """It would take the pod, but for the cloud controller."""
        return {each.barrier for each in self.fit.obstacles} == {Barrier.UNINITIALIZED}


@frozen
class Placement:
    """Every place that was judged for a pod."""

    options: tuple[Option, ...]
    profile: FargateProfile | None = None
    """The Fargate profile that takes the pods."""

    @property
    def outlook(self) -> Outlook:
        return min((option.outlook for option in self.options), default=Outlook.NOWHERE)

    def evidence(self) -> tuple[str, ...]:
        """Why the best options are no better. Nodes with the same story share a line."""
        best = self.outlook
        stories = Counter(
            (option.title, option.is_node, _story(option)) for option in self.options if option.outlook is best
        )
        return tuple(
            f"{title} ({plural(count, 'node')}): {story}" if is_node else f"{title}: {story}"
            for (title, is_node, story), count in stories.items()
        )


def _story(option: Option) -> str:
    reasons = [each.text for each in option.fit.obstacles] or ([option.note] if option.note else option.fit.unknowns)
    return "; ".join(reasons)


def place(cluster: Cluster, pod: PodSpec, *, lasting: bool = False) -> Placement:
    if not (idle := _why_karpenter_is_idle(cluster)):
        return _place(cluster, pod, lasting)
    found = _place(karpenter.left_out(cluster), pod, lasting)
    refusal = Option("Karpenter", Outlook.NOWHERE, Fit((Obstacle(Barrier.IDLE, f"launches no node, because {idle}"),)))
    return replace(found, options=(*found.options, refusal))


def stranded(cluster: Cluster, installation: Installation) -> Placement | None:
    """The placement of a workload of its that is proved to have nowhere to run."""
    pods = [x.pod for x in known_or(deployments_of(installation), ()) if not fargate.may_take(cluster, x.pod)]
    return next((each for pod in pods if (each := _place(cluster, pod, False)).outlook is Outlook.NOWHERE), None)


def karpenter_will_launch(cluster: Cluster) -> bool:
    """Whether a plan shows a pool for it, and pods of its own that have what they need."""
    release = karpenter.planned(cluster) if karpenter.has_pool(cluster) else None
    return release is not None and bool(known_or(deployments_of(release), ())) and not _hindrance(cluster, release)


def _why_karpenter_is_idle(cluster: Cluster) -> str:
    release = karpenter.planned(cluster) if karpenter.is_counted_on(cluster) else None
    return "" if release is None or release.spec.doubt else _hindrance(cluster, release)


def _hindrance(cluster: Cluster, release: Release) -> str:
    rest, dns = karpenter.left_out(cluster), karpenter.dns_of(cluster)
    if stranded(rest, release):
        return "its own pods have nowhere to run"
    if dns and karpenter.needs_cluster_dns(release) and stranded(rest, dns):
        return "it does not start without CoreDNS"
    return ""


def _place(cluster: Cluster, pod: PodSpec, lasting: bool) -> Placement:
    profile = fargate.profile_for(cluster, pod)
    if isinstance(profile, FargateProfile) and not pod.avoids_fargate:
        offers = Outlook.READY if profile.phase == "ACTIVE" else Outlook.COMING
        return Placement((Option(f"Fargate profile {profile.name}", offers, Fit(), note=profile.phase),), profile)

    stuck = {node.name for node in stuck_nodes.uninitialized(cluster).stuck}
    nodes = [node for node in known_or(cluster.seen.nodes, ()) if not node.is_fargate]
    options = [_node(cluster, node, pod, lasting, node.name in stuck) for node in nodes]
    # Karpenter takes a stuck node for capacity that is coming, and launches no other for the pods that would fit it.
    misled = {stuck_nodes.pool_of(node) for node, option in zip(nodes, options, strict=True) if option.awaits_cloud}
    no_new_nodes = _no_new_nodes(cluster, pod) if stuck else ()
    for group in cluster.node_groups:
        options.extend(_hindered(each, no_new_nodes) for each in _group(cluster, group, pod, lasting))
    for pool in cluster.node_pools:
        result, note = fit(pod, pool.host, lasting=lasting), "launches nodes for Pending pods"
        if idle := pools.why_idle(cluster, pool):
            refusal = Obstacle(Barrier.UNAVAILABLE, f"launches no node for Pending pods, because {idle}")
            options.append(Option(f"node pool {pool.name}", Outlook.NOWHERE, Fit((refusal,)), is_pool=True))
            continue
        option = Option(f"node pool {pool.name}", Outlook.ON_DEMAND, result, pool.host, note, is_pool=True)
        options.append(_hindered(option, no_new_nodes or ((_MISLED,) if pool.name in misled else ())))
    if isinstance(profile, Unknown) and not pod.avoids_fargate:
        options.append(Option("Fargate", Outlook.UNKNOWN, Fit(unknowns=(profile.reason,))))
    elif profile is not None:
        selects = "may select" if isinstance(profile, Unknown) else "selects"
        are = "may be" if pod.annotation_assumed else "are"
        refusal = Obstacle(Barrier.FARGATE, f"{selects} the pods, but they {are} set to run on EC2 (computeType)")
        title = f"Fargate profile {profile.name}" if isinstance(profile, FargateProfile) else "Fargate"
        options.append(Option(title, Outlook.READY, Fit((refusal,))))
    elif cluster.fargate_profiles:
        refusal = Obstacle(Barrier.SELECTOR, f"no profile selects these pods in namespace {pod.namespace}")
        options.append(Option("Fargate", Outlook.READY, Fit((refusal,))))
    if reason := _unseen(cluster):
        options.append(Option("other compute", Outlook.UNKNOWN, Fit(unknowns=(reason,))))
    return Placement(tuple(options))


def has_compute(cluster: Cluster) -> bool:
    """Whether ``place`` has anything to consider, which is the same for every pod."""
    return bool(
        any(_further_nodes(cluster, group) or joining.blockers(cluster, group) for group in cluster.node_groups)
        or any(not node.is_fargate for node in known_or(cluster.seen.nodes, ()))
        or cluster.node_pools
        or cluster.fargate_profiles
        or _unseen(cluster)
    )


def _no_new_nodes(cluster: Cluster, pod: PodSpec) -> tuple[Obstacle, ...]:
    missing = stuck_nodes.missing_actions(cluster)
    if not missing or any(each.tolerates(Taint(UNINITIALIZED, "true")) for each in pod.tolerations):
        return ()
    return (Obstacle(Barrier.UNINITIALIZED, f"a new node would not be initialized without {', '.join(missing)}"),)


def _hindered(option: Option, obstacles: tuple[Obstacle, ...]) -> Option:
    if not obstacles:
        return option
    return replace(option, fit=replace(option.fit, obstacles=(*option.fit.obstacles, *obstacles)))


def _unseen(cluster: Cluster) -> str:
    if cluster.unseen_compute or not cluster.status or not isinstance(cluster.seen.nodes, Unknown):
        return cluster.unseen_compute
    # Wherever any pod can run, so can Karpenter, whose pools only Kubernetes knows of.
    hosts_pods = cluster.spec.auto_mode or cluster.fargate_profiles
    working = (group.spec.desired_size != 0 and not joining.blockers(cluster, group) for group in cluster.node_groups)
    return cluster.seen.nodes.reason if hosts_pods or any(working) else ""


def _node(cluster: Cluster, node: Node, pod: PodSpec, lasting: bool, stuck: bool) -> Option:
    group = next((each for each in cluster.node_groups if groups.owns(each, node)), None)
    title = f"node group {group.name}" if group else "nodes outside any group"
    result = fit(pod, node.host, lasting=lasting)
    startup = [each for each in result.obstacles if each.taint and each.taint.is_startup]
    obstacles = [each for each in result.obstacles if each not in startup]
    is_closed = node.cordoned and not any(each.tolerates(CORDON) for each in pod.tolerations)
    if is_closed and not any(each.taint == CORDON for each in obstacles):
        obstacles.append(Obstacle(Barrier.UNAVAILABLE, "cordoned"))
    if node.ready and not startup:
        return Option(title, Outlook.READY, Fit(tuple(obstacles), result.unknowns), node.host, is_node=True)
    note = f"not Ready: {node.unready_reason}" if not node.ready else f"starting: {startup[0].text}"
    if stuck and any(each.taint and each.taint.key == UNINITIALIZED for each in startup):
        obstacles.append(Obstacle(Barrier.UNINITIALIZED, "the cloud controller has not initialized it"))
    elif (node.age if node.ready else node.unready_for) > START_UP_GRACE:
        obstacles.append(Obstacle(Barrier.UNAVAILABLE, note))
    return Option(title, Outlook.COMING, Fit(tuple(obstacles), result.unknowns), node.host, note, is_node=True)


def _group(cluster: Cluster, group: NodeGroup, pod: PodSpec, lasting: bool) -> Iterator[Option]:
    title = f"node group {group.name}"
    if blockers := joining.blockers(cluster, group):
        yield Option(title, Outlook.COMING, Fit((Obstacle(Barrier.UNAVAILABLE, blockers[0].cause),)))
    elif further := _further_nodes(cluster, group):
        offers, note = further
        refusal = (Obstacle(Barrier.UNAVAILABLE, note),) if offers is Outlook.NOWHERE else ()
        for host in groups.hosts_of(group):
            result = fit(pod, host, lasting=lasting)
            # A start-up taint is declared on the group and removed from each node by an agent.
            obstacles = tuple(each for each in result.obstacles if not (each.taint and each.taint.is_startup))
            yield Option(title, offers, Fit(refusal or obstacles, result.unknowns), host, note)


def _further_nodes(cluster: Cluster, group: NodeGroup) -> tuple[Outlook, str] | None:
    """What a group offers beyond the nodes that have already joined."""
    desired, most, status = group.spec.desired_size, group.spec.max_size, group.status
    if status and status.deleting:
        return None
    if isinstance(desired, Unknown):
        return Outlook.UNKNOWN, desired.reason
    joined = len(groups.nodes_of(cluster, group))
    if desired == 0 and not joined:
        if most == 0:
            return Outlook.NOWHERE, "its maximum size is 0"
        return Outlook.ON_DEMAND, "has no nodes until an autoscaler adds one"
    if status is None:
        return Outlook.READY, ""
    launched = "" if isinstance(status.instance_ids, Unknown) else f"{len(status.instance_ids)} launched, "
    failure = f" ({status.launch_failure})" if status.launch_failure else ""
    if isinstance(cluster.seen.nodes, Unknown):
        if status.phase == "CREATING" or status.instance_ids == frozenset():
            return Outlook.COMING, f"{launched}{desired} wanted{failure}"
        return Outlook.UNKNOWN, cluster.seen.nodes.reason
    if joined < desired:
        return Outlook.COMING, f"{launched}{joined} of {desired} joined{failure}"
    if groups.has_autoscaler(cluster) and desired < known_or(most, desired + 1):
        return Outlook.ON_DEMAND, "the autoscaler can add a node"
    return None
