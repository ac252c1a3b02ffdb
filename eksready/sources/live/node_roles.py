"""The role of a live group's nodes, and the metadata service that lends it to pods."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from eksready.clients.aws import if_allowed, side_by_side
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ, NodeGroup
from eksready.model.identities import Metadata
from eksready.model.node_path import InstanceProfile
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.replies import Reply
from eksready.sources.live.roles import Roles


def with_node_roles(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    def has(topic: Topic) -> list[NodeGroup]:
        return [each for each in cluster.node_groups if scope.has(topic, each.name)]

    whole = {each.name for each in has(Topic.NODE_ROLE)}
    wanted = whole | {each.name for each in has(Topic.NODE_TRUST) if each.spec.role is None}
    nameless = [each for each in cluster.node_groups if each.name in wanted and each.spec.role_arn is NOT_READ]
    instances = _instances(connection, [*has(Topic.METADATA), *nameless])
    found = [_from_instance(connection, each, instances) for each in cluster.node_groups]
    roles = Roles(connection)
    # A group that has no instance, and is not EKS's, shows no role.
    asked = [each for each in found if each.name in wanted and each.spec.role_arn is not NOT_READ]
    reads = (partial(roles.whole if x.name in whole else roles.managed_policies_of, x.spec.role_arn) for x in asked)
    read = dict(zip((each.name for each in asked), side_by_side(reads), strict=True))
    groups = (replace(x, spec=replace(x.spec, role=read[x.name])) if x.name in read else x for x in found)
    return replace(cluster, node_groups=tuple(groups))


def with_profiles(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """A self-managed group's next node gets the role of its template's profile, whatever its present ones have."""
    if not scope.has(Topic.NEXT_NODES):
        return cluster
    named = {x.address: x.template.profile for x in cluster.node_groups if not x.managed and x.template}
    names, roles = sorted(set(named.values()) - {""}), Roles(connection)
    found = dict(zip(names, side_by_side(partial(roles.profile, each) for each in names), strict=True))

    def completed(group: NodeGroup) -> NodeGroup:
        profile = found.get(named.get(group.address, ""))
        if profile is None or group.status is None:
            return group
        status = replace(group.status, profile=known_or(profile, None))
        return replace(group, spec=replace(group.spec, role_arn=role_in(profile)), status=status)

    return replace(cluster, node_groups=tuple(map(completed, cluster.node_groups)))


def role_in(profile: Maybe[InstanceProfile]) -> Maybe[str]:
    if isinstance(profile, Unknown):
        return profile
    return profile.role_arn or Unknown(f"the instance profile {profile.name} gives no role")


def with_fargate_roles(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.NEXT_NODES):
        return cluster
    roles, profiles = Roles(connection), cluster.fargate_profiles
    found = side_by_side(partial(roles.whole, each.spec.role_arn) for each in profiles)
    completed = (replace(x, spec=replace(x.spec, role=role)) for x, role in zip(profiles, found, strict=True))
    return replace(cluster, fargate_profiles=tuple(completed))


def _instances(connection: Connection, groups: Sequence[NodeGroup]) -> dict[str, Maybe[Reply]]:
    """One instance of each group that has any, by the group's name."""
    listed = ((each.name, known_or(each.status.instance_ids, frozenset())) for each in groups if each.status)
    chosen = {name: min(ids) for name, ids in listed if ids}
    ids = tuple(sorted(chosen.values()))

    def read() -> dict[str, Reply]:
        reply = connection.aws.ec2.describe_instances(Filters=[{"Name": "instance-id", "Values": ids}])
        return {x["InstanceId"]: x for each in reply.get("Reservations", ()) for x in each["Instances"]}

    found = connection.recently((Metadata, ids), partial(if_allowed, read)) if ids else {}
    if isinstance(found, Unknown):
        return dict.fromkeys(chosen, found)
    return {name: found[each] for name, each in chosen.items() if each in found}


def _from_instance(connection: Connection, group: NodeGroup, instances: dict[str, Maybe[Reply]]) -> NodeGroup:
    instance, spec = instances.get(group.name), group.spec
    if instance is None:
        return group
    if spec.role_arn is NOT_READ:
        spec = replace(spec, role_arn=instance if isinstance(instance, Unknown) else role_of(connection, instance))
    owner = f"node group {group.name}"
    if isinstance(instance, Unknown):
        return replace(group, spec=replace(spec, metadata=Metadata(owner, instance, instance)))
    options = instance.get("MetadataOptions", {})
    hops = options.get("HttpPutResponseHopLimit") or Unknown(f"EC2 shows no hop limit for {owner}")
    metadata = Metadata(owner, hops, options.get("HttpTokens") == "required", instance["InstanceId"])
    return replace(group, spec=replace(spec, metadata=metadata))


def role_of(connection: Connection, instance: Reply) -> Maybe[str]:
    """The ARN of an instance's role."""
    name = instance.get("IamInstanceProfile", {}).get("Arn", "").rpartition("/")[2]
    return role_in(Roles(connection).profile(name)) if name else Unknown("the instances show no IAM role")
