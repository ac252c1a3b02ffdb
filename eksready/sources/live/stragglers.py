"""A few of a group's instances that are not Ready nodes, and what their consoles say is wrong."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from eksready.clients.aws import Aws, AwsError, asking, if_allowed, side_by_side
from eksready.clients.connection import Connection
from eksready.model.cluster import CLUSTER_TAG, Cluster
from eksready.model.compute import Instance, NodeGroup
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown, known_or

_DESCRIBED, _KEPT = 50, 3
_TIMEOUT = r"(?:i/o timeout|deadline exceeded|[Cc]onnect timeout|timed out|no route to host)"


class Complaint(NamedTuple):
    """A known error in a console's output."""

    pattern: str
    words: str
    """Ours for it."""
    example: str
    """A line that matches no earlier pattern. A snapshot has it in the output's place."""
    is_final: bool = False
    """The step is not tried again."""


def _final(line: str, words: str) -> Complaint:
    return Complaint(re.escape(line), words, line, is_final=True)


# The first that matches counts, so what names a cause comes before what only shows its effect.
COMPLAINTS = (
    _final("could not find NodeConfig within UserData", "nodeadm found no NodeConfig in its user data"),
    _final(
        "is missing in cluster configuration", "its NodeConfig lacks the cluster's name, endpoint, CA or service range"
    ),
    _final("bootstrap.sh has been removed", "its user data calls bootstrap.sh, which its image does not have"),
    Complaint("RegionDisabledException", "STS is not active in its region", "RegionDisabledException"),
    Complaint(
        r"not authorized to perform:? ec2:DescribeInstances|DescribeInstances.*UnauthorizedOperation",
        "its role may not call ec2:DescribeInstances",
        "DescribeInstances: UnauthorizedOperation",
    ),
    Complaint(
        r"Unable to register node.*Unauthorized",
        "the API server does not know its role",
        "Unable to register node: Unauthorized",
    ),
    Complaint(r'node \\?"\\?" not found', "it has no private DNS name", 'node "" not found'),
    Complaint(
        r"lookup \S+.*(?:no such host|server misbehaving|:53: )", "it cannot resolve names", "lookup name: no such host"
    ),
    Complaint(
        rf"ec2\.[\w-]+\.(?:amazonaws\.com|api\.aws).*{_TIMEOUT}",
        "its calls to EC2 time out",
        "ec2.region.amazonaws.com: i/o timeout",
    ),
    Complaint(rf"\.ecr\.[\w.-]+.*{_TIMEOUT}", "its calls to ECR time out", "api.ecr.region.amazonaws.com: i/o timeout"),
    Complaint(
        rf"TLS handshake timeout|(?:\.eks\.|Unable to register node).*{_TIMEOUT}",
        "its calls to the API server time out",
        "Unable to register node: i/o timeout",
    ),
    Complaint(
        rf"dial tcp \S+:443.*{_TIMEOUT}", "its connections to port 443 time out", "dial tcp address:443: i/o timeout"
    ),
)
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
    heard = zip(kept, (complaint_in(known_or(each, "")) for each in outputs), strict=True)
    told = tuple(replace(x, complaint=said.words, has_given_up=said.is_final) if said else x for x, said in heard)
    return told, next((each.reason for each in outputs if isinstance(each, Unknown)), "")


def _console(aws: Aws, instance: str) -> str:
    try:
        with asking():
            return aws.ec2.get_console_output(InstanceId=instance, Latest=True).get("Output", "")
    except AwsError as error:
        if error.code != "UnsupportedOperation":  # Only Nitro has the latest output.
            raise
    return aws.ec2.get_console_output(InstanceId=instance).get("Output", "")


def complaint_in(output: str) -> Complaint | None:
    output = _OF_SSM.sub("", output)
    return next((each for each in COMPLAINTS if re.search(each.pattern, output)), None)
