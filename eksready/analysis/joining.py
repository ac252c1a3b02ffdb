"""Can a new node of a group join and become Ready? Reach and trust answer, and what the cluster shows weighs them."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_address

from eksready.analysis import commands, groups, launching, stuck_nodes
from eksready.analysis.answers import Answer, Barrier, doubted
from eksready.analysis.commands import runnable
from eksready.analysis.reach.nodes import credentials_of, of_node
from eksready.analysis.reach.services import to_services
from eksready.analysis.reach.sites import Site, Survey, sites
from eksready.analysis.trust import node_access
from eksready.analysis.trust.nodes import may_pull, of_nodes
from eksready.catalogue.system_software import Service
from eksready.clock import format_duration
from eksready.frozen import frozen
from eksready.model.changes import creates
from eksready.model.cluster import CLUSTER_TAG, Cluster
from eksready.model.compute import Instance, Launcher, Node, NodeGroup, NodeGroupStatus
from eksready.model.fixes import instruct
from eksready.model.topology import Subnet
from eksready.model.unknown import Unknown, known_or

# Auto Scaling retries a launch. Spare capacity can return at any time.
_NO_CAPACITY = ("insufficientinstancecapacity", "do not have sufficient", "spot capacity", "unfulfillablecapacity")
# IAM catches up with a new role or profile in a minute or so, and the next try may be in another zone. After the grace
# period, these are a real fault.
_RETRIED = (
    *("instance profile", "authentication failure", "request limit exceeded", "server.internalerror"),
    *("not supported in your requested availability zone", "insufficientfreeaddressesinsubnet"),
)
_SOME_SUBNETS = "that holds for only some of its subnets"

GRACES_TO_JOIN = 3
"""Fifteen minutes by default, which is EKS's own deadline."""


@frozen
class Prospect:
    """What stands in the way of a group's next node."""

    stopping: tuple[Barrier, ...] = ()
    """They keep out nodes that are wanted now."""
    threatening: tuple[Barrier, ...] = ()
    """They are no proof, or no node is wanted yet."""
    outranked: tuple[Barrier, ...] = ()
    """``witness`` has just joined in spite of them."""
    witness: Node | None = None
    unknown: tuple[str, ...] = ()
    spares_some: bool = False
    """An instance is starting in a subnet that ``stopping`` is not about."""


def blockers(cluster: Cluster, group: NodeGroup) -> tuple[Barrier, ...]:
    """What keeps all nodes of a group that exists out. Empty unless it wants nodes and has none that is Ready."""
    if group.status is None or any(each.ready for each in groups.nodes_of(cluster, group)):
        return ()
    found = prospect(cluster, group)
    return () if found.spares_some else found.stopping


def prospect(cluster: Cluster, group: NodeGroup) -> Prospect:
    status, nodes = group.status, groups.nodes_of(cluster, group)
    if status and status.deleting:
        return Prospect()
    stopping = (
        list(_launch_failures(cluster, group, status)) if status and group.spec.desired_size != 0 and not nodes else []
    )
    threatening, outranked, witness, unknown = [], [], None, []
    spared = set() if stopping or status is None else set(status.stragglers)
    everywhere = (
        (None, each)
        for each in (*_start(cluster, group), *launching.answers(cluster, group), *of_nodes(cluster, group))
    )
    for subnet, answer in (*_reach(cluster, group), *everywhere):
        if isinstance(answer, Unknown):
            unknown.append(answer.reason)
        if not isinstance(answer, Barrier):
            continue
        stuck = [each for each in (status.stragglers if status else ()) if subnet is None or each.subnet == subnet.key]
        newest = _just_joined(cluster, nodes, subnet, stuck)
        if newest:
            outranked.append(answer)
            witness = newest
        elif any(_bears_out(cluster, each, answer) for each in stuck) or (
            not answer.doubt and _wants_nodes(cluster, group, nodes)
        ):
            stopping.append(answer)
            spared = spared - set(stuck) if answer.doubt else set()
        else:
            threatening.append(answer)
    if stopping and not nodes and _may_be_no_nodes(cluster, group):
        stopping, threatening = [], [*stopping, *threatening]
    reasons = tuple(dict.fromkeys(unknown))
    return Prospect(_once(stopping), _once(threatening), _once(outranked), witness, reasons, bool(spared))


def has_stuck_instances(cluster: Cluster, group: NodeGroup) -> bool:
    stragglers = group.status.stragglers if group.status else ()
    return any(each.has_given_up or each.age > stuck_nodes.grace(cluster) for each in stragglers)


def complaints(cluster: Cluster, group: NodeGroup) -> list[str]:
    """What the instances that are stuck say for themselves. A missing tag is told, and never taken for the cause."""
    stuck = [each for each in (group.status.stragglers if group.status else ()) if _is_in_trouble(cluster, each)]
    return [
        f"{each.id} in {each.subnet} is not Ready after {format_duration(each.age)}"
        + (f", and lacks the tag {CLUSTER_TAG}{cluster.name}" if each.lacks_cluster_tag and not group.managed else "")
        + (f", and its console output says that {each.complaint}" if each.complaint else "")
        for each in stuck[:3]
    ]


def _start(cluster: Cluster, group: NodeGroup) -> Iterator[Answer]:
    if group.spec.lacks_cluster_tag and creates(group.change):
        yield Barrier(
            f"its instances get no tag {CLUSTER_TAG}{cluster.name}",
            "give the group that tag, with the value owned and propagate_at_launch",
            "EKS's guide asks for the tag, and does not say what fails without it",
        )
    template = group.template
    if template and template.names_image and template.has_user_data is False and creates(group.change):
        yield Barrier(
            f"{template.address} names an image, so EKS adds no user data, and it has none",
            "give it user data that joins the cluster, or leave out image_id",
            "the image may join by itself",
        )


def _reach(cluster: Cluster, group: NodeGroup) -> Iterator[tuple[Subnet, Answer]]:
    """A barrier is a proof only if there is one in each subnet, since a small group may never use some of them."""
    survey, attachment = Survey.of(cluster), group.attachment
    if survey is None or attachment is None:
        return
    found = [(each, _from(cluster, group, each)) for each in sites("the nodes", survey, attachment)]
    barriers = [[each for each in answers if isinstance(each, Barrier)] for _, answers in found]
    is_proved = all(any(not each.doubt for each in own) for own in barriers)
    for site, answers in found:
        subnet = site.subnet
        for each in answers:
            if isinstance(each, Barrier) and not all(barriers) and subnet.key not in attachment.subnets.sure:
                yield subnet, Unknown(f"the plan does not show whether the group uses {subnet.name}")
            else:
                yield subnet, each if is_proved else doubted(each, _SOME_SUBNETS)
        if isinstance(survey.network.endpoints, Unknown):  # One would take the traffic even where there is a way out.
            yield subnet, survey.network.endpoints


def _from(cluster: Cluster, group: NodeGroup, site: Site) -> tuple[Answer, ...]:
    found = of_node(cluster, site, asks_ec2=group.kind is not Launcher.AUTO_MODE)
    if found or group.kind is not Launcher.POOL or (cni := cluster.installation(Service.CNI)) is None:
        return found
    # aws-unreachable follows the CNI's calls from the subnets of the groups.
    is_followed = any(site.subnet.key in known_or(each.spec.subnet_ids, ()) for each in cluster.node_groups)
    return () if is_followed else to_services(site, credentials_of(cni), is_extra=True)


def _wants_nodes(cluster: Cluster, group: NodeGroup, nodes: tuple[Node, ...]) -> bool:
    desired, status = group.spec.desired_size, group.status
    if desired == 0 or creates(group.change) or group.roll:
        return desired != 0
    if status is None:
        return False
    if isinstance(cluster.seen.nodes, Unknown):
        return not group.managed or status.phase != "ACTIVE"  # EKS has seen the nodes of an ACTIVE group join.
    return sum(each.ready for each in nodes) < (1 if isinstance(desired, Unknown) else desired)


def _may_be_no_nodes(cluster: Cluster, group: NodeGroup) -> bool:
    """A bastion's group may have the cluster's tag. Its role is neither admitted nor made for a node."""
    if group.managed or group.status is None or group.spec.role is None or not known_or(cluster.seen.nodes, ()):
        return False
    answers = (may_pull(cluster, group, group.spec.role), next(node_access.answers(cluster, group), True))
    return all(isinstance(each, Barrier) for each in answers)


def _just_joined(cluster: Cluster, nodes: Iterable[Node], subnet: Subnet | None, stuck: list[Instance]) -> Node | None:
    """The newest Ready node there, unless it is past the grace period or an instance has got stuck there since."""
    limit = min([stuck_nodes.grace(cluster), *(each.age for each in stuck)])
    fresh = (
        each
        for each in nodes
        if each.ready and each.age < limit and (subnet is None or has_any(subnet, each.addresses))
    )
    return min(fresh, key=lambda each: each.age, default=None)


def has_any(subnet: Subnet, addresses: Iterable[str]) -> bool:
    """One whose ranges are not known may have any."""
    ranges = [each for each in (subnet.ipv4, subnet.ipv6) if each is not None and not isinstance(each, Unknown)]
    return not ranges or any(ip_address(address) in each for address in addresses for each in ranges)


def _is_in_trouble(cluster: Cluster, instance: Instance) -> bool:
    return bool(instance.complaint) or instance.age > stuck_nodes.grace(cluster)


def _bears_out(cluster: Cluster, instance: Instance, barrier: Barrier) -> bool:
    """What is no proof takes more than a slow boot, as of Windows or bare metal, or an error that is tried again."""
    if barrier.doubt in ("", _SOME_SUBNETS):
        return _is_in_trouble(cluster, instance)
    graces = 1 if instance.complaint else GRACES_TO_JOIN
    return instance.has_given_up or instance.age > graces * stuck_nodes.grace(cluster)


def _launch_failures(cluster: Cluster, group: NodeGroup, status: NodeGroupStatus) -> Iterator[Barrier]:
    failure = status.launch_failure
    passing = _NO_CAPACITY + (_RETRIED if status.failing_for <= stuck_nodes.grace(cluster) else ())
    if failure and status.instance_ids == frozenset() and not any(words in failure.lower() for words in passing):
        words = ("autoscaling", "describe-scaling-activities", "--auto-scaling-group-name", status.scaling_group)
        fix = instruct("remove the cause that EC2 names, and watch the next try", commands.aws(cluster.region, *words))
        yield Barrier(f"no instance could be launched: {failure}", fix)
    elif status.phase == "CREATE_FAILED":
        causes = "; ".join(map(str, status.issues)) or "EKS gives no reason"
        show = commands.nodegroup(cluster, "describe-nodegroup", group.name)
        advice = "remove the cause, then replace the node group. This shows the resources that EKS blames"
        yield Barrier(f"it is CREATE_FAILED: {causes}", runnable(advice, "apply -replace with its address", show))


def _once(barriers: Iterable[Barrier]) -> tuple[Barrier, ...]:
    found: dict[str, Barrier] = {}
    for each in barriers:
        found.setdefault(each.cause, each)
    return tuple(found.values())
