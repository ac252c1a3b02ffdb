from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from eksready.analysis import commands, groups, health, installations, joining, slips, stuck_nodes
from eksready.analysis.affected_addons import stranded_without
from eksready.analysis.answers import Barrier
from eksready.analysis.joining import Prospect
from eksready.clock import format_duration
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import Launcher, Node, NodeGroup
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import instruct
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import some
from eksready.rules import barriers, fixes
from eksready.rules.forecast import Forecast
from eksready.rules.rule import Concern, Result, Rule

NAME = "nodes-may-not-join"

_CNI = "vpc-cni"
_UNSEEN = "nothing is seen to close its path, and its image and user data cannot be judged from outside"


def check(cluster: Cluster) -> Iterator[Result]:
    overdue = [each for each in cluster.node_groups if cluster.seen.is_whole and _is_overdue(cluster, each)]
    forecast = Forecast(NAME, cluster)
    for group in (*cluster.node_groups, *forecast.pools()):
        prospect = joining.prospect(cluster, group)
        if prospect.stopping:
            forecast.told(prospect)
        elif group in overdue:
            forecast.told(prospect)
            yield _never_joined(cluster, group, prospect, stranded_without(cluster, overdue))
        elif prospect.threatening and cluster.seen.looks_ahead and not joining.complaints(cluster, group):
            forecast.threaten(group.title, group.address, prospect.threatening)
        elif not prospect.threatening and _only_lack_a_cni(cluster, group):
            forecast.told(prospect)
        elif prospect.threatening or joining.has_stuck_instances(cluster, group):
            forecast.told(prospect)
            yield _threatened(cluster, group, prospect)
        elif prospect.witness:
            yield _outranked(group, prospect, prospect.witness)
        elif group.status and group.status.launches_unread and cluster.seen.is_whole:
            yield NotChecked(NAME, group.address, f"its launches and its instances: {group.status.launches_unread}")
        elif prospect.unknown and (cluster.seen.is_whole or creates(group.change)):
            yield NotChecked(NAME, group.address, f"whether its nodes can join: {prospect.unknown[0]}")
        else:
            forecast.clear(group)
    yield from forecast.results()
    yield from _network(cluster)


def _unseen(cluster: Cluster, group: NodeGroup) -> Barrier:
    advice, status = "read an instance's console output, and check that its user data names this cluster", group.status
    stuck = [each.id for each in status.stragglers] if status else []
    instances = stuck or sorted(known_or(status.instance_ids, frozenset()) if status else ())
    shows = (("ec2", "get-console-output", "--instance-id", each, "--output", "text") for each in instances[:1])
    return Barrier(_UNSEEN, instruct(advice, *(commands.aws(cluster.region, *each) for each in shows)))


def _only_lack_a_cni(cluster: Cluster, group: NodeGroup) -> bool:
    """Its stuck instances have all joined, and nodes-not-ready says why they are not Ready."""
    stuck = {each.id for each in group.status.stragglers} if group.status and cluster.seen.is_whole else set()
    unwired = (x.instance_id for x in groups.nodes_of(cluster, group) if not x.ready and health.lacks_cni(x))
    return bool(stuck) and stuck <= set(unwired)


def _is_overdue(cluster: Cluster, group: NodeGroup) -> bool:
    """Its instances are running, and none has become a node."""
    status = group.status
    if status is None or status.deleting or isinstance(cluster.seen.nodes, Unknown) or groups.nodes_of(cluster, group):
        return False
    return status.launched_for > joining.GRACES_TO_JOIN * stuck_nodes.grace(cluster)


def _never_joined(cluster: Cluster, group: NodeGroup, prospect: Prospect, affected: frozenset[str]) -> Finding:
    waited = format_duration(group.status.launched_for if group.status else timedelta())
    message = f"No instance of group {group.name} has joined, {waited} after launch."
    # An Auto Scaling group may carry the cluster's tag without being meant to join it.
    severity = Severity.ERROR if group.managed or not cluster.seen.nodes else Severity.WARNING
    found, seen = prospect.threatening or (_unseen(cluster, group),), joining.complaints(cluster, group)
    return replace(barriers.finding(NAME, severity, group.address, message, found, seen), affects=affected)


def _threatened(cluster: Cluster, group: NodeGroup, prospect: Prospect) -> Finding:
    found, seen = prospect.threatening or (_unseen(cluster, group),), joining.complaints(cluster, group)
    if creates(group.change):
        message = f"The nodes of group {group.name} may never become Ready."
    elif seen:
        message = f"Some instances of group {group.name} have not become Ready nodes."
    else:
        outcome = "may not" if all(each.doubt for each in found) else "will not"
        message = f"When group {group.name} next adds or replaces a node, that node {outcome} become Ready."
    return barriers.finding(NAME, Severity.WARNING, group.address, message, found, seen)


def _outranked(group: NodeGroup, prospect: Prospect, node: Node) -> Finding:
    title = f"Group {group.name}" if group.kind is Launcher.GROUP else group.title
    message = f"{title} has just got a node, though its path looks closed. If that is new, the next will fail."
    seen = [f"{node.name} joined from there {format_duration(node.age)} ago"]
    return barriers.finding(NAME, Severity.NOTE, group.address, message, prospect.outranked, seen)


def _network(cluster: Cluster) -> Iterator[Finding]:
    has_cni = cluster.addon(_CNI) or installations.has_self_managed_cni(cluster)
    if not creates(cluster.change) or cluster.spec.bootstraps_addons is not False or has_cni:
        return
    waiting = [each for each in cluster.node_groups if creates(each.change) and each.spec.desired_size != 0]
    # Terraform waits for a managed group's nodes to be Ready, so no later step can bring the CNI.
    failing = [each for each in waiting if each.managed and not isinstance(each.spec.desired_size, Unknown)]
    if not waiting:
        return
    doubts = {each.address: installations.doubt(cluster, each.address) for each in failing}
    sure = "" in doubts.values()
    evidence = (
        "bootstrap_self_managed_addons is false, and the plan installs neither vpc-cni nor another CNI",
        *([] if sure else list(doubts.values())[:1]),
        *slips.about_addon(cluster, _CNI),
    )
    names = f"group{'s' * (len(waiting) > 1)} {some([each.name for each in waiting])}"
    yield Finding(
        NAME,
        Severity.ERROR if sure else Severity.WARNING,
        (failing or waiting)[0].address,
        f"The nodes of {names} {'will' if sure else 'may'} never become Ready.",
        evidence,
        fixes.add_addon(cluster, _CNI, (each.address for each in waiting)),
    )


RULE = Rule(
    NAME,
    "Something may keep the next node of a group or a pool out.",
    "This rule looks for the same faults as nodes-cannot-join, and warns of those that are not proved or do no harm "
    "yet. For example, other code may add a missing route to a table that exists, and a running group needs its route "
    "only when it next adds a node. If a node has just joined from the same place in spite of the fault, it is only a "
    "note.\n\n"
    "Two cases are errors. One is a managed node group in a new cluster that has no CNI, unless something else in the "
    "plan may install one. The other is a group whose instances have run for three grace periods without any of them "
    "joining. For a self-managed group in a cluster that has other nodes, that stays a warning, since its instances "
    "may not be meant as nodes.\n\n"
    "`doctor` also judges the node class of each Karpenter or Auto Mode pool, and the role of each Fargate profile. "
    "It looks for a launch template, image, subnet, security group or instance profile that has been deleted.",
    check,
    concern=Concern.NODE_JOIN,
)
