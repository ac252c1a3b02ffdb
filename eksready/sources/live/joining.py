"""What AWS shows of why a group's instances might not become nodes."""

from dataclasses import replace
from itertools import takewhile

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ, NodeGroup
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.replies import Reply


def with_node_paths(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    found = (with_facts(connection, x) if scope.has(Topic.NODE_PATH, x.name) else x for x in cluster.node_groups)
    return replace(cluster, node_groups=tuple(found))


def with_facts(connection: Connection, group: NodeGroup) -> NodeGroup:
    state = group.status
    if state is None:
        return group
    name = state.scaling_group
    if name and (failures := known_or(if_allowed(lambda: _failed_activities(connection, name)), [])):
        failing_for = connection.clock.now() - failures[-1]["StartTime"]
        state = replace(state, launch_failure=failures[0].get("StatusMessage", ""), failing_for=failing_for)
    instance_ids = sorted(known_or(state.instance_ids, frozenset()))
    instance = known_or(if_allowed(lambda: _instance(connection, instance_ids[0])), None) if instance_ids else None
    if instance and "LaunchTime" in instance:
        state = replace(state, launched_for=connection.clock.now() - instance["LaunchTime"])
    role = group.spec.role_arn
    if instance and isinstance(role, Unknown):
        role = if_allowed(lambda: _role(connection, instance))
    subnets = known_or(group.spec.subnet_ids, ())
    if connection.description["resourcesVpcConfig"].get("endpointPrivateAccess"):
        state = replace(
            state, admitted_on_443=if_allowed(lambda: _admitted(connection, instance)) if instance else NOT_READ
        )
    elif subnets:
        state = replace(state, has_default_route=if_allowed(lambda: _has_default_route(connection, subnets)))
    state = replace(state, has_access_entry=if_allowed(lambda: _has_access_entry(connection, role)))
    return replace(group, spec=replace(group.spec, role_arn=role), status=state)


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


def _has_access_entry(connection: Connection, role: Maybe[str]) -> Maybe[bool]:
    if isinstance(role, Unknown):
        return role
    if connection.description.get("accessConfig", {}).get("authenticationMode") != "API":
        return Unknown("the aws-auth ConfigMap may admit the role")
    pages = connection.aws.eks.get_paginator("list_access_entries").paginate(clusterName=connection.name)
    return any(_without_path(each) == _without_path(role) for page in pages for each in page.get("accessEntries", ()))


def _without_path(arn: str) -> tuple[str, str]:
    return arn.partition("/")[0], arn.rpartition("/")[2]


def _admitted(connection: Connection, instance: Reply) -> Maybe[bool]:
    """Any address range counts, since the question is whether there is proof that nothing admits them."""
    network = connection.description["resourcesVpcConfig"]
    ids = [each for each in (network.get("clusterSecurityGroupId"), *network.get("securityGroupIds", ())) if each]
    own = {group["GroupId"] for group in instance.get("SecurityGroups", ())}
    if not ids or not own:
        return Unknown("the security groups are not known")
    found = connection.aws.ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"]
    for rule in (rule for group in found for rule in group.get("IpPermissions", ())):
        port = rule["IpProtocol"] in ("tcp", "6") and rule.get("FromPort", 0) <= 443 <= rule.get("ToPort", 65535)
        ranges = rule.get("IpRanges") or rule.get("Ipv6Ranges") or rule.get("PrefixListIds")
        peers = {pair.get("GroupId") for pair in rule.get("UserIdGroupPairs", ())}
        if (port or rule["IpProtocol"] == "-1") and (ranges or peers & own):
            return True
    return False


def _has_default_route(connection: Connection, subnets: tuple[str, ...]) -> Maybe[bool]:
    """Any route that leaves the VPC counts, since it may lead to a proxy or a transit gateway."""
    vpc = connection.description["resourcesVpcConfig"].get("vpcId", "")
    pages = connection.aws.ec2.get_paginator("describe_route_tables").paginate(
        Filters=[{"Name": "vpc-id", "Values": [vpc]}]
    )
    tables = {
        "main" if link.get("Main") else link.get("SubnetId"): table
        for page in pages
        for table in page.get("RouteTables", ())
        for link in table.get("Associations", ())
    }
    used = [tables.get(subnet) or tables.get("main") for subnet in subnets]
    if not all(used):
        return Unknown("the subnets' route tables are not visible, as in a shared VPC")
    routes = (route for table in used if table for route in table.get("Routes", ()))
    return any(
        route.get("State") != "blackhole" and not route.get("GatewayId", "").startswith(("local", "vpce-"))
        for route in routes
    )
