"""What AWS shows of why a group's instances might not become nodes."""

from dataclasses import replace
from itertools import takewhile

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ, NodeGroup
from eksready.model.node_path import IngressRule, Route
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.replies import Reply
from eksready.sources.live.subnets import route_tables


def with_node_paths(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """The endpoint decides what is on the path: security groups if it is private, and routes if it is only public."""
    if not any(scope.has(Topic.NODE_PATH, each.name) for each in cluster.node_groups):
        return cluster

    def read(group: NodeGroup) -> NodeGroup:
        if not scope.has(Topic.NODE_PATH, group.name):
            return group
        subnets = known_or(group.spec.subnet_ids, ())
        if subnets and cluster.spec.private_endpoint is False:
            group = replace(group, routes=if_allowed(lambda: _routes(connection, subnets)))
        return with_launches(connection, group)

    cluster = replace(cluster, node_groups=tuple(map(read, cluster.node_groups)))
    if cluster.spec.private_endpoint is True:
        return replace(cluster, endpoint_ingress=if_allowed(lambda: _endpoint_ingress(connection)))
    return cluster


def with_launches(connection: Connection, group: NodeGroup) -> NodeGroup:
    """Adds the group's failed launches, and the age, security groups and role of one of its instances."""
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
    own = frozenset(each["GroupId"] for each in instance.get("SecurityGroups", ()))
    status = replace(status, launched_for=now - instance.get("LaunchTime", now), security_groups=own or NOT_READ)
    role = (
        if_allowed(lambda: _role(connection, instance))
        if isinstance(group.spec.role_arn, Unknown)
        else group.spec.role_arn
    )
    return replace(group, spec=replace(group.spec, role_arn=role), status=status)


def _failed_activities(connection: Connection, name: str) -> list[Reply]:
    """Those since the last that did not fail, the latest first."""
    reply = connection.aws.autoscaling.describe_scaling_activities(AutoScalingGroupName=name, MaxRecords=100)
    return list(takewhile(lambda each: each.get("StatusCode") in ("Failed", "Cancelled"), reply.get("Activities", ())))


def _instance(connection: Connection, instance_id: str) -> Reply | None:
    reservations = connection.aws.ec2.describe_instances(InstanceIds=[instance_id]).get("Reservations", ())
    return next((instance for each in reservations for instance in each["Instances"]), None)


def _role(connection: Connection, instance: Reply) -> Maybe[str]:
    name = instance.get("IamInstanceProfile", {}).get("Arn", "").rpartition("/")[2]
    roles = (
        connection.aws.iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"] if name else []
    )
    return roles[0]["Arn"] if roles else Unknown("the instances show no IAM role")


def _endpoint_ingress(connection: Connection) -> Maybe[tuple[IngressRule, ...]]:
    network = connection.description["resourcesVpcConfig"]
    ids = [each for each in (network.get("clusterSecurityGroupId"), *network.get("securityGroupIds", ())) if each]
    if not ids:
        return Unknown("the cluster's security groups are not known")
    found = connection.aws.ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"]
    return tuple(_rule(rule) for group in found for rule in group.get("IpPermissions", ()))


def _rule(rule: Reply) -> IngressRule:
    sources = (("IpRanges", "CidrIp"), ("Ipv6Ranges", "CidrIpv6"), ("PrefixListIds", "PrefixListId"))
    return IngressRule(
        protocol=rule["IpProtocol"],
        ports=range(rule.get("FromPort", 0), rule.get("ToPort", 65535) + 1),
        address_ranges=tuple(each.get(key, "") for kind, key in sources for each in rule.get(kind, ())),
        security_groups=frozenset(pair.get("GroupId", "") for pair in rule.get("UserIdGroupPairs", ())),
    )


def _routes(connection: Connection, subnets: tuple[str, ...]) -> Maybe[tuple[Route, ...]]:
    vpc = connection.description["resourcesVpcConfig"].get("vpcId", "")
    tables = route_tables(connection.aws, vpc, subnets)
    if tables.keys() != set(subnets):
        return Unknown("the subnets' route tables are not visible, as in a shared VPC")
    routes = (route for table in tables.values() for route in table.get("Routes", ()))
    return tuple(Route(each.get("GatewayId", ""), blackhole=each.get("State") == "blackhole") for each in routes)
