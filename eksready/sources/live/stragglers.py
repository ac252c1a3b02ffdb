"""A few of a group's instances that are not Ready nodes, and what their consoles say is wrong."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from eksready.clients.aws import Aws, AwsError, asking, if_allowed, side_by_side
from eksready.clients.connection import Connection
from eksready.model.cluster import CLUSTER_TAG, Cluster
from eksready.model.compute import Instance, NodeGroup
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown, known_or

_DESCRIBED, _KEPT = 50, 3
_TIMEOUT = r"(?:i/o timeout|deadline exceeded|[Cc]onnect timeout|timed out|no route to host)"
_FINAL = {
    r"could not find NodeConfig within UserData": "nodeadm found no NodeConfig in its user data",
    r"is missing in cluster configuration": "its NodeConfig lacks the cluster's name, endpoint, CA or service range",
    r"bootstrap\.sh has been removed": "its user data calls bootstrap.sh, which its image does not have",
}
# The first that matches counts, so what names a cause comes before what only shows its effect.
_COMPLAINTS = {
    **_FINAL,
    r"RegionDisabledException": "STS is not active in its region",
    r"not authorized to perform:? ec2:DescribeInstances|DescribeInstances.*UnauthorizedOperation": (
        "its role may not call ec2:DescribeInstances"
    ),
    r"Unable to register node.*Unauthorized": "the API server does not know its role",
    r'node \\?"\\?" not found': "it has no private DNS name",
    r"lookup \S+.*(?:no such host|server misbehaving|:53: )": "it cannot resolve names",
    rf"ec2\.[\w-]+\.(?:amazonaws\.com|api\.aws).*{_TIMEOUT}": "its calls to EC2 time out",
    rf"\.ecr\.[\w.-]+.*{_TIMEOUT}": "its calls to ECR time out",
    rf"TLS handshake timeout|(?:\.eks\.|Unable to register node).*{_TIMEOUT}": "its calls to the API server time out",
    rf"dial tcp \S+:443.*{_TIMEOUT}": "its connections to port 443 time out",
}
# The SSM agent writes its errors to the console, and a node does not need it.
_OF_SSM = re.compile(r"(?im)^.*(?:ssm[- ]agent|\b(?:ssm|ssmmessages|ec2messages)\.).*$")


def with_stragglers(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    nodes = cluster.seen.nodes

    def completed(group: NodeGroup) -> NodeGroup:
        if group.status is None or not scope.has(Topic.STRAGGLERS, group.name):
            return group
        if not (ids := group.lagging_instances(nodes)):
            return group
        # A node has no provider ID until the cloud controller has seen it, unless its kubelet was given one.
        unmatched = {x.name for x in known_or(nodes, ()) if not x.instance_id and not x.was_never_ready}
        found = connection.recently(ids, lambda: if_allowed(lambda: _read(connection, ids, unmatched)))
        if isinstance(found, Unknown):
            return replace(group, status=replace(group.status, launches_unread=found.reason))
        instances, unread = found
        status = replace(group.status, stragglers=instances, launches_unread=group.status.launches_unread or unread)
        return replace(group, status=status)

    return replace(cluster, node_groups=tuple(map(completed, cluster.node_groups)))


def _read(connection: Connection, ids: Collection[str], joined: Collection[str]) -> tuple[tuple[Instance, ...], str]:
    """With why their consoles were not read. The oldest in each subnet come first, since a fault is often of one."""
    aws, now = connection.aws, connection.clock.now()
    pages = aws.ec2.get_paginator("describe_instances").paginate(
        Filters=[
            {"Name": "instance-id", "Values": sorted(ids)[:_DESCRIBED]},
            {"Name": "instance-state-name", "Values": ["running"]},
        ]
    )
    described = (x for page in pages for each in page.get("Reservations", ()) for x in each["Instances"])
    found = [
        Instance(
            each["InstanceId"],
            each.get("SubnetId", ""),
            now - each.get("LaunchTime", now),
            lacks_cluster_tag=all(tag["Key"] != CLUSTER_TAG + connection.name for tag in each.get("Tags") or ()),
        )
        for each in described
        if each.get("PrivateDnsName") not in joined and each["InstanceId"] not in joined
    ]
    found.sort(key=lambda each: (-each.age, each.id))
    oldest = {each.subnet: each for each in reversed(found)}.values()
    kept = sorted(found, key=lambda each: each not in oldest)[:_KEPT]
    outputs = side_by_side(partial(_console, aws, each.id) for each in kept)
    heard = (replace(x, complaint=complaint_in(known_or(said, ""))) for x, said in zip(kept, outputs, strict=True))
    told = tuple(replace(each, has_given_up=each.complaint in _FINAL.values()) for each in heard)
    return told, next((each.reason for each in outputs if isinstance(each, Unknown)), "")


def _console(aws: Aws, instance: str) -> str:
    try:
        with asking():
            return aws.ec2.get_console_output(InstanceId=instance, Latest=True).get("Output", "")
    except AwsError as error:
        if error.code != "UnsupportedOperation":  # Only Nitro has the latest output.
            raise
    return aws.ec2.get_console_output(InstanceId=instance).get("Output", "")


def complaint_in(output: str) -> str:
    output = _OF_SSM.sub("", output)
    return next((words for pattern, words in _COMPLAINTS.items() if re.search(pattern, output)), "")
