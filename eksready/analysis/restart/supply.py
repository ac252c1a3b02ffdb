"""The kinds of node that a cluster has, and the nodes that its groups and pools would launch in their place."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from eksready.analysis import groups, stuck_nodes
from eksready.analysis.next_nodes import pools_in_use
from eksready.catalogue.kubelet import is_refused_by_kubelet
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.compute import COMPUTE_TYPE_LABEL, Node, NodeGroup, NodePool
from eksready.model.scheduling import Host, PodSpec, Taint
from eksready.model.unknown import Maybe, Unknown, known_or

_HOSTNAME = "kubernetes.io/hostname"
_NEW_NAME = "(a new name)"
_SET_BY_PLATFORM = (
    *groups.PLATFORM_LABELS,
    *("kubernetes.io/*", "*.k8s.io/*", "eks.amazonaws.com/*", "karpenter.sh/*", "nvidia.com/*"),
)

GroupOrPool = NodeGroup | NodePool


@frozen
class Kind:
    """Nodes that the pods in question cannot tell apart."""

    example: Node
    launcher: GroupOrPool | None


@frozen
class NextNode:
    launcher: GroupOrPool
    host: Host
    like: Node | None = None
    """The node that it would replace. Without one, it is judged by what its launcher declares."""


def title_of(launcher: GroupOrPool) -> str:
    return launcher.address if isinstance(launcher, NodeGroup) else f"node pool {launcher.name}"


def is_set_by_platform(key: str) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in _SET_BY_PLATFORM)


def launchers(cluster: Cluster) -> Mapping[str, GroupOrPool]:
    """By node, for those that something would replace."""
    managed = {each.name: each for each in _groups(cluster) if each.managed}
    own = (each for each in _groups(cluster) if not each.managed)
    by_instance = {x: each for each in own if each.status for x in known_or(each.status.instance_ids, frozenset())}
    pools = {each.name: each for each in _pools(cluster)}

    def of(node: Node) -> GroupOrPool | None:
        group = managed.get(known_or(node.host.labels.get(groups.GROUP_LABEL, ""), ""))
        return group or by_instance.get(node.instance_id) or pools.get(stuck_nodes.pool_of(node))

    return {node.name: found for node in known_or(cluster.seen.nodes, ()) if (found := of(node))}


def kinds(cluster: Cluster, pods: Iterable[PodSpec], without: Container[str] = ()) -> list[Kind]:
    """A thousand nodes are of a few kinds, and each pod is then held to those alone. Fargate's are left out."""
    pods = list(pods)
    requirements = [each for pod in pods for term in pod.affinity for each in term]
    keys = sorted({*(key for pod in pods for key in pod.node_selector), *(each.key for each in requirements)})
    keys += (COMPUTE_TYPE_LABEL, "kubernetes.io/os")
    goes_by_name, launcher_of = any(each.is_field for each in requirements), launchers(cluster)
    found: dict[object, Kind] = {}
    grace = stuck_nodes.grace(cluster)
    for node in known_or(cluster.seen.nodes, ()):
        host, launcher = node.host, launcher_of.get(node.name)
        state = (node.ready, node.cordoned, node.deleting, node.age > grace, node.labels_by_hand)
        key = (id(launcher), state, host.taints, host.free, *map(host.labels.get, keys), goes_by_name and node.name)
        if key not in found and not node.is_fargate and node.name not in without:
            found[key] = Kind(node, launcher)
    return list(found.values())


def next_nodes(cluster: Cluster, present: Iterable[Kind]) -> list[NextNode]:
    """A node that has joined shows what EKS, the kubelet and user data add to what its launcher declares."""
    examples = defaultdict(list)
    for kind in present:
        # One that is starting lacks some of its labels.
        if kind.launcher and not stuck_nodes.has_taint(kind.example):
            examples[id(kind.launcher)].append(kind.example)
    found: list[NextNode] = []
    for group in _groups(cluster):
        found += (NextNode(group, _of_group(group, node), node) for node in examples[id(group)])
        if not examples[id(group)] and group.spec.max_size != 0:
            found += (NextNode(group, _unseen(host)) for host in groups.hosts_of(group))
    for pool in _pools(cluster):
        found += (NextNode(pool, _of_pool(pool, node), node) for node in examples[id(pool)])
        found.append(NextNode(pool, _unseen(pool.host, is_auto=cluster.spec.auto_mode)))
    return found


def _groups(cluster: Cluster) -> list[NodeGroup]:
    return [each for each in cluster.node_groups if each.status and not each.status.deleting]


def _pools(cluster: Cluster) -> list[NodePool]:
    return [each for each in pools_in_use(cluster) if each.status and each.status.ready is not False]


def _of_group(group: NodeGroup, node: Node) -> Host:
    template, taints = group.template, known_or(group.spec.taints, ()) if group.managed else ()
    is_plain = bool(template and template.has_user_data is False and not template.names_image)
    has_script = not group.managed or (isinstance(group.spec.user_data, Unknown) and not is_plain)
    if has_script:
        taints += known_or(node.host.taints, ())
    # The tags of an Auto Scaling group only tell an autoscaler what its user data is meant to do.
    declared = {k: v for k, v in known_or(group.spec.labels, {}).items() if group.managed or k in node.host.labels}
    return _successor(node, {**_kept_labels(node, group.address if has_script else ""), **declared}, taints)


def _of_pool(pool: NodePool, node: Node) -> Host:
    labels = _kept_labels(node, "")
    for key, value in pool.host.labels.items():
        labels[key] = node.host.labels.get(key, value) if isinstance(value, Unknown) else value
    return _successor(node, labels, known_or(pool.host.taints, ()))


def _kept_labels(node: Node, with_script: str) -> dict[str, Maybe[str]]:
    kept: dict[str, Maybe[str]] = {}
    for key, value in node.host.labels.items():
        if key in node.labels_by_hand:
            if is_set_by_platform(key) and not is_refused_by_kubelet(key):
                kept[key] = Unknown(f"the label {key} was changed by hand")
        elif is_set_by_platform(key):
            kept[key] = value
        elif with_script:
            kept[key] = Unknown(f"{with_script} does not declare the label {key}, which its user data may set")
    return kept


def _successor(node: Node, labels: Mapping[str, Maybe[str]], taints: tuple[Taint, ...]) -> Host:
    return replace(node.host, name=_NEW_NAME, labels={**labels, _HOSTNAME: _NEW_NAME}, taints=_lasting(taints))


def _unseen(host: Host, *, is_auto: bool = False) -> Host:
    kind = {} if is_auto else {COMPUTE_TYPE_LABEL: "ec2"}
    taints = host.taints if isinstance(host.taints, Unknown) else _lasting(host.taints)
    return replace(host, name=_NEW_NAME, labels={**kind, **host.labels, _HOSTNAME: _NEW_NAME}, taints=taints)


def _lasting(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
    return tuple(dict.fromkeys(each for each in taints if not each.is_lifecycle))
