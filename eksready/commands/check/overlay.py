"""Lays a plan over the live cluster, to give the cluster as it will be."""

from dataclasses import replace

from eksready.analysis import groups, stuck_nodes
from eksready.clients.aws import Aws, asking, if_allowed, if_present
from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.commands.check import lookups
from eksready.errors import UnreachableError
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon
from eksready.model.changes import Action, creates
from eksready.model.cluster import Cluster
from eksready.model.compute import Node, NodeGroup
from eksready.model.iam import Role
from eksready.model.offers import Offer
from eksready.model.start_up import UNINITIALIZED
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live import read_cluster
from eksready.sources.live.unread import AwsOnlyConnection
from eksready.sources.lock.offers import read_offer, with_schemas
from eksready.sources.terraform import PlannedCluster

# After a change to any other argument, a group's nodes are still what they are now.
_SHAPES_NODES = frozenset({"taint", "labels", "scaling_config", "launch_template", "desired_capacity", "max_size"})


def with_live(planned: PlannedCluster, *, aws_only: bool = False) -> Cluster:
    # Where the provider's settings are computed, the environment's credentials are used, and the ARN is checked.
    aws = Aws(known_or(planned.access, AwsAccess(known_or(planned.region, ""))))
    cluster = planned.model
    leaves = cluster.change is not None and cluster.change.action is Action.DELETE
    if not creates(cluster.change) and not leaves and not isinstance(planned.name, Unknown) and planned.name:
        name = planned.name
        if not if_present(lambda: aws.eks.describe_cluster(name=name)):
            with asking():
                region = aws.eks.meta.region_name
            raise UnreachableError(
                f"These credentials see no cluster named {name} in {region}. Give eksready the same account as "
                "Terraform's AWS provider, or leave out --live if the cluster does not exist yet."
            )
        connection = (AwsOnlyConnection if aws_only else Connection)(aws, name, SystemClock(), cluster.arn)
        live = read_cluster(connection, cluster.addons, cluster.dialect)
        cluster = lookups.completed(connection, merged(planned, live))
    return replace(cluster, addons=tuple(_with_offer(aws, cluster, addon) for addon in cluster.addons))


def merged(planned: PlannedCluster, live: Cluster) -> Cluster:
    """What the plan changes is judged as planned, and the rest as it is."""
    model, live = planned.model, _with_planned_role(live, planned.model.role)
    existing = {group.name: group for group in live.node_groups}
    gone = [existing.pop(name) for name in planned.deleted_compute & existing.keys()]
    node_groups = []
    for group in model.node_groups:
        actual = existing.pop(group.name, None) if group.name_known else None
        if actual and not _reshaped(group):
            node_groups.append(_as_it_is(group, actual))
        else:
            node_groups.append(group)
            gone += [actual] if actual else []
    nodes = live.nodes
    if not isinstance(nodes, Unknown):
        nodes = tuple(node for node in nodes if not any(groups.owns(group, node) for group in gone))
    replaced = planned.deleted_compute | {profile.name for profile in model.fargate_profiles}
    departing = {addon.name for addon in model.departing}
    arriving = "karpenter" in model.releases and not live.node_pools
    # It starts from the live cluster, so that nothing that was read is lost unless the plan overrules it here.
    return replace(
        live,
        name=model.name,
        address=model.address,
        dialect=model.dialect,
        change=model.change,
        successor=model.successor,
        transition=model.transition,
        departing=model.departing,
        releases=model.releases,
        bootstraps_addons=model.bootstraps_addons,
        ip_family=known_or(model.ip_family, "") or live.ip_family,
        hybrid=model.hybrid or live.hybrid,
        version=known_or(model.version, live.version),
        addons=tuple(addon for addon in live.addons if addon.change or addon.name not in departing),
        node_groups=(*node_groups, *existing.values()),
        fargate_profiles=(*model.fargate_profiles, *(x for x in live.fargate_profiles if x.name not in replaced)),
        nodes=nodes,
        unseen_compute=live.unseen_compute
        or (model.unseen_compute if arriving or model.auto_mode > live.auto_mode else ""),
        auto_mode=model.auto_mode if model.change else live.auto_mode,
    )


def _with_planned_role(live: Cluster, planned: Maybe[Role] | None) -> Cluster:
    """IAM is asked only while nodes are slow to start, and then shows what a plan cannot: all that is attached."""
    role = live.role
    if not isinstance(role, Role):
        return live if planned is None else replace(live, role=planned)
    if not isinstance(planned, Role) or not stuck_nodes.missing_actions(live):
        return live
    both = replace(role, documents=(*role.documents, *planned.documents), managed=(*role.managed, *planned.managed))
    cured = replace(live, role=both)
    if not stuck_nodes.role_is_sound(cured) or isinstance(live.nodes, Unknown):
        return live
    # The plan attaches what was missing, and the nodes then finish starting by themselves.
    return replace(cured, nodes=tuple(map(_initialized, live.nodes)))


def _initialized(node: Node) -> Node:
    if not stuck_nodes.has_taint(node):
        return node
    taints = tuple(each for each in known_or(node.host.taints, ()) if each.key != UNINITIALIZED)
    return replace(node, host=replace(node.host, taints=taints))


def _reshaped(group: NodeGroup) -> bool:
    return creates(group.change) or bool(group.change and group.change.changed & _SHAPES_NODES)


def _as_it_is(group: NodeGroup, actual: NodeGroup) -> NodeGroup:
    return replace(
        group,
        taints=known_or(actual.taints, group.taints),
        labels=known_or(group.labels, actual.labels),
        instance_types=known_or(group.instance_types, actual.instance_types),
        ami_type=known_or(group.ami_type, actual.ami_type),
        version=known_or(group.version, actual.version),
        desired_size=actual.desired_size,
        max_size=actual.max_size,
        role_arn=actual.role_arn,
        subnet_ids=actual.subnet_ids,
        state=actual.state,
    )


def _with_offer(aws: Aws, cluster: Cluster, addon: Addon) -> Addon:
    """EKS's own list is newer than the lock file's, which stays if this may not be read."""

    def read() -> Offer:
        offer = read_offer(aws, addon.name)
        version = known_or(addon.version, offer.defaults.get(known_or(cluster.version, ""), ""))
        return with_schemas(aws, addon.name, offer, [version] if known_or(addon.configuration, {}) else [])

    if addon.change is None:
        return addon
    offer: Maybe[Offer] = if_allowed(read)
    return addon if isinstance(offer, Unknown) and isinstance(addon.offer, Offer) else replace(addon, offer=offer)
