"""What AWS shows of why a group's instances might not become nodes."""

from dataclasses import replace
from itertools import takewhile

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown, known_or
from eksready.sources.live.node_roles import role_of
from eksready.sources.live.replies import Reply


def with_node_paths(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    found = (with_launches(connection, x) if scope.has(Topic.NODE_PATH, x.name) else x for x in cluster.node_groups)
    return replace(cluster, node_groups=tuple(found))


def with_launches(connection: Connection, group: NodeGroup) -> NodeGroup:
    """Adds the group's failed launches, and the age and role of one of its instances."""
    status, now = group.status, connection.clock.now()
    if status is None:
        return group
    name, ids = status.scaling_group, sorted(known_or(status.instance_ids, frozenset()))
    failures = if_allowed(lambda: _failed_activities(connection, name)) if name else []
    instance = if_allowed(lambda: _instance(connection, ids[0])) if ids else None
    if isinstance(failures, Unknown):
        status = replace(status, launches_unread=failures.reason)
    elif failures:
        failing_for = now - failures[-1]["StartTime"]
        status = replace(status, launch_failure=failures[0].get("StatusMessage", ""), failing_for=failing_for)
    if isinstance(instance, Unknown):
        return replace(group, status=replace(status, launches_unread=instance.reason))
    if instance is None:
        return replace(group, status=status)
    status = replace(status, launched_for=now - instance.get("LaunchTime", now))
    role = role_of(connection, instance) if isinstance(group.spec.role_arn, Unknown) else group.spec.role_arn
    return replace(group, spec=replace(group.spec, role_arn=role), status=status)


def _failed_activities(connection: Connection, name: str) -> list[Reply]:
    """Those since the last that did not fail, the latest first."""
    reply = connection.aws.autoscaling.describe_scaling_activities(AutoScalingGroupName=name, MaxRecords=100)
    return list(takewhile(lambda each: each.get("StatusCode") in ("Failed", "Cancelled"), reply.get("Activities", ())))


def _instance(connection: Connection, instance_id: str) -> Reply | None:
    reservations = connection.aws.ec2.describe_instances(InstanceIds=[instance_id]).get("Reservations", ())
    return next((instance for each in reservations for instance in each["Instances"]), None)
