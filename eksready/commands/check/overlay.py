"""Gives a plan's spec the live cluster's status, so that the rules judge the cluster as it will be."""

from dataclasses import replace

from eksready.analysis import groups, stuck_nodes
from eksready.catalogue.system_software import KARPENTER
from eksready.clients.aws import asking, if_present
from eksready.commands.check import lookups
from eksready.commands.check.network import with_network
from eksready.commands.check.surroundings import Surroundings, is_leaving
from eksready.errors import UnreachableError
from eksready.model.changes import Change, creates, updates
from eksready.model.cluster import Cluster, ClusterSpec
from eksready.model.compute import Node, NodeGroup
from eksready.model.iam import Role
from eksready.model.identities import Identities
from eksready.model.installations import Installation
from eksready.model.releases import Release
from eksready.model.scope import PATHS
from eksready.model.start_up import UNINITIALIZED
from eksready.model.topology import Attachment
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.reconcile.observation import observe
from eksready.sources.lock.offers import with_offer
from eksready.sources.terraform.clusters import PlannedCluster

# After a change to any other argument, a group's nodes are still what they are now.
_SHAPES_NODES = frozenset({"taint", "labels", "scaling_config", "launch_template", "desired_capacity", "max_size"})
_PLACES_NODES = frozenset({"launch_template", "mixed_instances_policy", "vpc_zone_identifier"})


def with_live(planned: PlannedCluster, around: Surroundings) -> Cluster:
    with around.reading():
        return _overlaid(planned, around)


def _overlaid(planned: PlannedCluster, around: Surroundings) -> Cluster:
    aws, cluster = around.aws, planned.model
    if connection := around.connection:
        name = connection.name
        if not if_present(lambda: aws.eks.describe_cluster(name=name)):
            with asking():
                region = aws.eks.meta.region_name
            raise UnreachableError(
                f"These credentials see no cluster named {name} in {region}. Give eksready the same account as "
                "Terraform's AWS provider, or leave out --live if the cluster does not exist yet."
            )
        named = [each for each in cluster.releases if each.spec.release]
        live = observe(connection, cluster.addons, cluster.dialect, PATHS, releases=named)
        cluster = lookups.completed(connection, merged(planned, live))
    elif not is_leaving(planned) and (network := lookups.network_under(aws, cluster)):
        cluster = with_network(cluster, network)
    cluster = replace(cluster, calendar=around.calendar())
    cluster = lookups.with_subnets(aws, cluster)
    return replace(cluster, addons=tuple(with_offer(aws, cluster, x) if x.change else x for x in cluster.addons))


def merged(planned: PlannedCluster, live: Cluster) -> Cluster:
    """What the plan changes is judged as planned, and the rest as it is."""
    model, live = planned.model, _with_planned_role(live, planned.model.spec.role)
    existing = {group.name: group for group in live.node_groups}
    gone = [existing.pop(name) for name in planned.deleted_compute & existing.keys()]
    node_groups = []
    for group in model.node_groups:
        actual = existing.pop(group.name, None) if group.name_known else None
        if actual and not _reshaped(group):
            node_groups.append(_as_it_is(group, actual))
        else:
            node_groups.append(replace(group, attachment=_attachment(group, actual)) if actual else group)
            gone += [actual] if actual else []
    nodes = live.seen.nodes
    if not isinstance(nodes, Unknown):
        nodes = tuple(node for node in nodes if not any(groups.owns(group, node) for group in gone))
    replaced = planned.deleted_compute | {profile.name for profile in model.fargate_profiles}
    departing = {addon.name for addon in model.transition.departing}
    arriving = model.installation(KARPENTER) is not None and not live.node_pools
    auto_mode_starts = model.spec.auto_mode and not live.spec.auto_mode
    cluster = replace(
        model,
        arn=live.arn,
        spec=_completed(model, live.spec),
        status=replace(live.seen, nodes=nodes),
        addons=tuple(addon for addon in live.addons if addon.change or addon.name not in departing),
        self_managed=_self_managed(model, live),
        node_groups=(*node_groups, *existing.values()),
        fargate_profiles=(*model.fargate_profiles, *(x for x in live.fargate_profiles if x.name not in replaced)),
        node_pools=live.node_pools,
        access=live.access,
        identities=_identities(model.identities, live.identities),
        unseen_compute=live.unseen_compute or (model.unseen_compute if arriving or auto_mode_starts else ""),
    )
    return with_network(cluster, live.network, live.endpoint) if live.network else cluster


def _self_managed(model: Cluster, live: Cluster) -> tuple[Installation, ...]:
    """A release is the same one by its namespace and its name, and anything else by what it is."""
    seen = {each.id: each for each in live.releases}
    planned = [_with_status(x, seen.pop(x.id, None)) if isinstance(x, Release) else x for x in model.self_managed]
    leaving = {each.id for each in model.transition.uninstalled}
    others = (x for x in live.self_managed if not isinstance(x, Release) or x.id in seen.keys() - leaving)
    return (*planned, *(each for each in others if not model.installation(each.name)))


def _with_status(planned: Release, seen: Release | None) -> Release:
    """One that was read for the plan has the plan's spec, with the roles that IAM shows."""
    if seen is None:
        return planned
    return seen if seen.address == planned.address else replace(planned, status=seen.status)


def _completed(model: Cluster, actual: ClusterSpec) -> ClusterSpec:
    """The plan's spec, with the cluster's own where the plan leaves a setting open."""
    planned = model.spec
    return replace(
        actual,
        version=_version(model.change, planned.version, actual.version),
        standard_support_only=(planned if model.change else actual).standard_support_only,
        forces_upgrade=planned.forces_upgrade,
        auto_mode=planned.auto_mode if model.change else actual.auto_mode,
        hybrid=planned.hybrid or actual.hybrid,
        ip_family=known_or(planned.ip_family, "") or actual.ip_family,
        bootstraps_addons=planned.bootstraps_addons,
    )


def _identities(planned: Identities, actual: Identities) -> Identities:
    """A provider that the plan makes or deletes is judged as planned."""
    if planned == Identities():
        return actual
    is_planned = planned.providers_are_all or any(each.is_new for each in known_or(planned.providers, None) or ())
    kept = planned if is_planned or not actual.providers_are_all else actual
    return replace(kept, issuer=actual.issuer, associated=planned.associated)


def _version(change: Change | None, planned: Maybe[str], actual: Maybe[str]) -> Maybe[str]:
    """A new version that is known only after apply is not the one that runs now."""
    return planned if updates(change, "version") else known_or(planned, actual)


def _with_planned_role(live: Cluster, planned: Maybe[Role] | None) -> Cluster:
    """IAM is asked only while nodes are slow to start, and then shows what a plan cannot: all that is attached."""
    role = live.spec.role
    if not isinstance(role, Role):
        return live if planned is None else replace(live, spec=replace(live.spec, role=planned))
    if not isinstance(planned, Role) or not stuck_nodes.missing_actions(live):
        return live
    both = replace(role, documents=(*role.documents, *planned.documents), managed=(*role.managed, *planned.managed))
    cured = replace(live, spec=replace(live.spec, role=both))
    if not stuck_nodes.role_is_sound(cured) or isinstance(live.seen.nodes, Unknown):
        return live
    # The plan attaches what was missing, and the nodes then finish starting by themselves.
    return replace(cured, status=replace(live.seen, nodes=tuple(map(_initialized, live.seen.nodes))))


def _initialized(node: Node) -> Node:
    if not stuck_nodes.has_taint(node):
        return node
    taints = tuple(each for each in known_or(node.host.taints, ()) if each.key != UNINITIALIZED)
    return replace(node, host=replace(node.host, taints=taints))


def _reshaped(group: NodeGroup) -> bool:
    return creates(group.change) or bool(group.change and group.change.changed & _SHAPES_NODES)


def _attachment(group: NodeGroup, actual: NodeGroup) -> Attachment | None:
    """An Auto Scaling group may follow a new version of its template with no change of its own."""
    is_moved = creates(group.change) or bool(group.change and group.change.changed & _PLACES_NODES)
    follows = not group.managed and group.attachment is not None and not group.attachment.groups.unseen
    return group.attachment if is_moved or follows else actual.attachment


def _as_it_is(group: NodeGroup, actual: NodeGroup) -> NodeGroup:
    spec = replace(
        group.spec,
        taints=known_or(actual.spec.taints, group.spec.taints),
        labels=known_or(group.spec.labels, actual.spec.labels),
        instance_types=known_or(group.spec.instance_types, actual.spec.instance_types),
        ami_type=known_or(group.spec.ami_type, actual.spec.ami_type),
        version=_version(group.change, group.spec.version, actual.spec.version),
        desired_size=actual.spec.desired_size,
        max_size=actual.spec.max_size,
        role_arn=actual.spec.role_arn,
        subnet_ids=actual.spec.subnet_ids,
    )
    return replace(group, spec=spec, status=actual.status, attachment=_attachment(group, actual))
