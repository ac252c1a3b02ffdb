"""Fixes that open a live cluster's nodes to pods, or add one."""

from collections.abc import Iterable, Sequence

from eksready.analysis import commands, groups
from eksready.analysis.fit import fit
from eksready.analysis.full_nodes import Refusal
from eksready.analysis.placement import Option
from eksready.model.cluster import Cluster
from eksready.model.compute import Node, NodeGroup
from eksready.model.fixes import Fix, Instruction, ShellCommand, instruct
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import Unknown, known_or
from eksready.rules import fixes, pod_commands

_MOST_NAMED = 10
# Labels that divide a cluster's nodes, from the coarsest.
_DIVIDERS = ("kubernetes.io/os", groups.GROUP_LABEL, "karpenter.sh/nodepool")


def uncordon(cluster: Cluster, nodes: Sequence[Node]) -> Instruction:
    """Many nodes are chosen by a label, but only by one that no other cordoned node has."""
    advice = f"unless someone is draining {'them' if nodes[1:] else 'it'} on purpose, uncordon"
    if len(nodes) <= _MOST_NAMED:
        return instruct(f"{advice} {'them' if nodes[1:] else 'it'}", _uncordon(cluster, nodes))
    names = {each.name for each in nodes}
    others = [x for x in known_or(cluster.seen.nodes, ()) if x.cordoned and x.name not in names]
    for key in _DIVIDERS:
        values = {each.host.labels.get(key) for each in nodes}
        is_exact = not any(each.host.labels.get(key) in values for each in others)
        if is_exact and len(values) <= _MOST_NAMED and all(isinstance(each, str) for each in values):
            selector = f"{key} in ({','.join(sorted(map(str, values)))})"
            return instruct(f"{advice} them", commands.kubectl(cluster, "uncordon", "--selector", selector))
    return instruct(
        f"{advice} them by name, since other nodes like them have to stay cordoned. These are the first "
        f"{_MOST_NAMED}, and the second command lists all that are still cordoned",
        _uncordon(cluster, nodes[:_MOST_NAMED]),
        commands.kubectl(cluster, "get", "nodes", "--field-selector", "spec.unschedulable=true"),
    )


def _uncordon(cluster: Cluster, nodes: Iterable[Node]) -> ShellCommand:
    return commands.kubectl(cluster, "uncordon", *(each.name for each in nodes))


def add_node(cluster: Cluster, advice: str, pod: PodSpec) -> Fix:
    """The advice, with the command that gives one more node to a group whose nodes would take the pod."""
    usable = (x for x in cluster.node_groups if _can_grow(x) and _takes(cluster, x, pod))
    group = next(usable, None) if commands.gives_commands(cluster) else None
    if group is None:
        return fixes.with_command(cluster, advice, commands.kubectl(cluster, "get", "nodes", "--show-labels"))
    wanted = known_or(group.spec.desired_size, 0) + 1
    most = wanted if wanted > known_or(group.spec.max_size, wanted) else None
    # A group at zero has no autoscaler to count on, or the pod would not be waiting.
    least = 1 if wanted == 1 else None
    sizes = {name: size for name, size in (("min", least), ("max", most), ("desired", wanted)) if size}
    code = ", ".join(f"{name}_size = {size}" for name, size in sizes.items())
    if group.managed:
        scaling = ",".join(f"{name}Size={size}" for name, size in sizes.items())
        command = commands.nodegroup(cluster, "update-nodegroup-config", group.name, "--scaling-config", scaling)
    else:
        code = code.replace("desired_size", "desired_capacity")
        flags = {"min": "--min-size", "max": "--max-size", "desired": "--desired-capacity"}
        words = (word for name, size in sizes.items() for word in (flags[name], str(size)))
        command = commands.aws(
            cluster.region, "autoscaling", "update-auto-scaling-group", "--auto-scaling-group-name", group.name, *words
        )
    return instruct(f"{advice}. This adds a node to group {group.name} (in code: {code})", command)


def make_room(cluster: Cluster, advice: str, refusal: Refusal) -> Fix:
    if not refusal.is_daemon:
        return add_node(cluster, advice, refusal.pod.spec)
    names = [x.host.name for x in refusal.nodes if x.host and isinstance(x.host.name, str)]
    if not names:
        return fixes.with_command(cluster, advice, pod_commands.why(cluster, refusal.pod))
    more = ". This pod is for one node, so another would not help it. See what fills that one"
    return fixes.with_command(cluster, advice, commands.kubectl(cluster, "describe", "node", names[0]), more=more)


def _can_grow(group: NodeGroup) -> bool:
    """EKS takes one update of a group at a time."""
    return bool(group.status and group.status.phase == "ACTIVE") and not isinstance(group.spec.desired_size, Unknown)


def _takes(cluster: Cluster, group: NodeGroup, pod: PodSpec) -> bool:
    """Its nodes show what its settings may not. A new one has none of the taints of a node that is ill or leaving."""
    hosts = [each.host for each in groups.nodes_of(cluster, group)[:1]] or groups.hosts_of(group)
    return any(fit(pod, host).but_for_lifecycle_taints for host in hosts)


def group_of(cluster: Cluster, option: Option) -> NodeGroup | None:
    return next((each for each in cluster.node_groups if option.title == f"node group {each.name}"), None)
