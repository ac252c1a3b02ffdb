"""Whether the system pods that run could be placed again: on the nodes as they are, and on those that would follow.

Taints, selectors, node affinity and a node's size are judged. The room that other pods leave is not.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from eksready.analysis import cordons, fargate, groups, services
from eksready.analysis.fit import fit
from eksready.analysis.placement import Option, Outlook, place
from eksready.analysis.restart import mismatch, supply, system_pods
from eksready.analysis.restart.mismatch import Mismatch
from eksready.analysis.restart.supply import GroupOrPool, Kind, NextNode
from eksready.analysis.restart.system_pods import SystemWorkload
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER, KARPENTER, SUPPLIES, Service, recognise
from eksready.model.cluster import Cluster
from eksready.model.compute import COMPUTE_TYPE_LABEL, FargateProfile, Node, NodePool
from eksready.model.installations import DAEMON_SET, DEPLOYMENT, Workload
from eksready.model.scheduling import CORDON, Host, PodSpec
from eksready.model.system import SystemSoftware
from eksready.model.unknown import known_or


@dataclass
class Refusal:
    """One cause, with all the workloads that it would leave without a node."""

    mismatch: Mismatch
    workloads: list[SystemWorkload] = field(default_factory=list)
    nodes: dict[str, Node] = field(default_factory=dict)
    """Those that have their pods, or one that is like them."""
    launchers: dict[str, GroupOrPool] = field(default_factory=dict)
    """By title."""

    def add(self, workload: SystemWorkload, node: Node | None, launcher: GroupOrPool | None) -> None:
        self.workloads += [workload] * (workload not in self.workloads)
        self.nodes |= {node.name: node} if node else {}
        self.launchers |= {supply.title_of(launcher): launcher} if launcher else {}


@dataclass
class Answer:
    refusals: dict[Mismatch, Refusal] = field(default_factory=dict)
    unknowns: dict[str, str] = field(default_factory=dict)
    """For each workload that could not be judged, by its address, the reason."""
    asked: int = 0
    passed: int = 0

    @property
    def is_yes(self) -> bool:
        return 0 < self.asked == self.passed

    def refusal(self, cause: Mismatch) -> Refusal:
        return self.refusals.setdefault(cause, Refusal(cause))


def without_a_node(cluster: Cluster) -> list[SystemWorkload]:
    """Those that run, and that no present node would take again."""
    running = _placed(system_pods.running(cluster))
    kinds = supply.kinds(cluster, (each.workload.pod for each in running))
    return [x for x in running if not _goes_to_fargate(cluster, x.workload.pod) and not takers(x.workload.pod, kinds)]


def takers(pod: PodSpec, kinds: list[Kind]) -> list[Kind]:
    return [x for x in kinds if x.example.ready and not x.example.deleting and fit(pod, _as_it_is(x.example)).certain]


def on_present_nodes(cluster: Cluster) -> Answer:
    wanted, homeless = _placed(system_pods.wanted(cluster)), without_a_node(cluster)
    answer = Answer(asked=len(wanted), passed=sum(each.workload.healthy for each in wanted) - len(homeless))
    nodes = {node.name: node for node in known_or(cluster.seen.nodes, ())} if homeless else {}
    launchers = supply.launchers(cluster) if homeless else {}
    pending = [x.workload.pod for x in wanted if any(pod.unschedulable for pod in x.workload.pods)]
    is_closed = bool(homeless) and cordons.closes_the_cluster(cluster)
    for each in homeless:
        pod = each.workload.pod
        options = place(cluster, pod).options
        if any(_is_launched_for(cluster, each.workload, option) for option in options):
            answer.passed += 1
        elif unsure := next((x for x in options if x.outlook is Outlook.UNKNOWN), None):
            answer.unknowns[each.address] = "; ".join(unsure.fit.unknowns) or unsure.note
        elif not any(option.outlook is Outlook.COMING for option in options):
            for node in (nodes[x.node] for x in each.workload.pods if x.node in nodes):
                cause = mismatch.between(pod, _as_it_is(node))
                # A cause that keeps other pods Pending, or closes the whole cluster, has been named already.
                is_named = any(mismatch.between(x, _as_it_is(node)) == cause for x in pending)
                is_named |= is_closed and node.cordoned
                if cause.reasons and not is_named and not _is_in_passing(cluster, node, cause):
                    answer.refusal(cause).add(each, node, launchers.get(node.name))
    return answer


def on_next_nodes(cluster: Cluster) -> Answer:
    wanted = _placed(system_pods.wanted(cluster))
    kinds = supply.kinds(cluster, (each.workload.pod for each in wanted))
    coming, answer = supply.next_nodes(cluster, kinds), Answer(asked=len(wanted))
    for each in (x for x in wanted if x.workload.healthy):
        pod = each.workload.pod
        usable = [x for x in coming if _can_count_on(cluster, each.workload, x)]
        fits = [fit(pod, x.host) for x in usable]
        if _goes_to_fargate(cluster, pod) or any(x.certain for x in fits):
            answer.passed += 1
            continue
        homes = takers(pod, kinds)
        # No present node takes it either, or one does of which nobody can say what will replace it.
        if not homes or any(x.launcher is None for x in homes):
            continue
        if reason := next((x.unknowns[0] for x in fits if not x.obstacles), cluster.unseen_compute):
            answer.unknowns[each.address] = reason
            continue
        own = [x for x in usable if any(x.like is home.example for home in homes)]
        causes = [(mismatch.between(pod, x.host), x) for x in own or usable]
        if causes:
            cause, nearest = min(causes, key=lambda x: len(x[0].reasons))
            answer.refusal(cause).add(each, nearest.like, nearest.launcher)
        else:
            answer.refusal(Mismatch()).add(each, None, None)
    return answer


def agents_on_next_nodes(cluster: Cluster) -> Answer:
    """Whether each new node would get a pod of the CNI, and one of the Service proxy."""
    answer, by_name = Answer(), {str(each.workload): each for each in system_pods.wanted(cluster)}
    agents = dict(_agents(cluster))
    kinds = supply.kinds(cluster, (x.pod for found in agents.values() for x in found))
    coming = supply.next_nodes(cluster, kinds)
    with_example = {id(each.launcher) for each in coming if each.like}
    for node in (x for x in coming if (x.like or id(x.launcher) not in with_example) and _needs_agents(cluster, x)):
        for found in agents.values():
            fits = [fit(each.pod, node.host) for each in found]
            answer.asked += 1
            # Whether another can stand in for one that the node has now is not read. With no node, any may be needed.
            had = (fit(each.pod, node.like.host).certain if node.like else each.desired > 0 for each in found)
            is_short = any(was and not now.certain for was, now in zip(had, fits, strict=True))
            answer.passed += any(each.certain for each in fits) and not is_short
            # A node that lacks its CNI now is not Ready, which is reported as that.
            if all(each.obstacles for each in fits) and (node.like is None or node.like.ready):
                cause, agent = min(
                    ((mismatch.between(x.pod, node.host), x) for x in found), key=lambda x: len(x[0].reasons)
                )
                answer.refusal(cause).add(by_name.get(str(agent), SystemWorkload(agent)), node.like, node.launcher)
    return answer


def _agents(cluster: Cluster) -> Iterator[tuple[Service, list[Workload]]]:
    """The DaemonSets that may supply each service, unless nothing does now."""
    system = cluster.seen.system
    if not isinstance(system, SystemSoftware):
        return
    found: dict[Service, list[Workload]] = defaultdict(list)
    for name, workloads in system.workloads.items():
        for service in SUPPLIES.get(name, ()):
            if service is not Service.DNS and not (service is Service.CNI and name in system.chained):
                found[service] += (each for each in workloads if each.kind == DAEMON_SET)
    yield from ((x, [*each, *system.other_agents]) for x, each in found.items() if services.suppliers(cluster, x))


def _needs_agents(cluster: Cluster, node: NextNode) -> bool:
    labels = node.host.labels
    may_be_auto = cluster.spec.auto_mode and isinstance(node.launcher, NodePool) and node.like is None
    return not may_be_auto and labels.get(COMPUTE_TYPE_LABEL) != "auto" and labels.get("kubernetes.io/os") != "windows"


def _placed(found: list[SystemWorkload]) -> list[SystemWorkload]:
    return [each for each in found if each.workload.kind != DAEMON_SET]


def _goes_to_fargate(cluster: Cluster, pod: PodSpec) -> bool:
    return not pod.avoids_fargate and isinstance(fargate.profile_for(cluster, pod), FargateProfile)


def _as_it_is(node: Node) -> Host:
    """The taint of a cordoned node comes a moment after the cordon."""
    taints = known_or(node.host.taints, ())
    if not node.cordoned or CORDON in taints:
        return node.host
    return replace(node.host, taints=(*taints, CORDON))


def _is_in_passing(cluster: Cluster, node: Node, cause: Mismatch) -> bool:
    """The node is ill, or something is taking it away."""
    is_ill = not node.ready or any(each.is_lifecycle and each != CORDON for each in cause.taints)
    return is_ill or node.is_fargate or bool(cordons.remover(cluster, node))


def _software(workload: Workload) -> str:
    return recognise(DEPLOYMENT, workload.pod.namespace, workload.name, workload.pod.labels)


def _pool_launches_for(cluster: Cluster, workload: Workload) -> bool:
    return cluster.spec.auto_mode or _software(workload) != KARPENTER


def _group_grows_for(cluster: Cluster, workload: Workload) -> bool:
    return groups.has_autoscaler(cluster) and _software(workload) != CLUSTER_AUTOSCALER


def _is_launched_for(cluster: Cluster, workload: Workload, option: Option) -> bool:
    """An autoscaler cannot add the node that it needs itself."""
    launches = _pool_launches_for if option.is_pool else _group_grows_for
    return option.outlook is Outlook.ON_DEMAND and launches(cluster, workload)


def _can_count_on(cluster: Cluster, workload: Workload, node: NextNode) -> bool:
    if isinstance(node.launcher, NodePool):
        return _pool_launches_for(cluster, workload)
    return node.launcher.spec.desired_size != 0 or _group_grows_for(cluster, workload)
