"""What roles must allow, and what the AWS managed policies that we know do allow."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eksready.catalogue import facts

NODE_INITIALIZATION = ("ec2:DescribeAvailabilityZones", "ec2:DescribeInstances")
"""Without these, the cloud controller leaves new nodes uninitialized."""

CLUSTER_ROLE = (
    *NODE_INITIALIZATION,
    "ec2:CreateTags",
    "ec2:DescribeDhcpOptions",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeVpcs",
)
"""AWS's minimum, less DescribeInstanceTopology, whose denial is tolerated, and the KMS action."""

NODE_START = ("ec2:DescribeInstances",)
NODE_PULL = ("ecr:GetAuthorizationToken", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer")
NODE_ROLE = (*NODE_START, *NODE_PULL)
POD_IDENTITY_AGENT = ("eks-auth:AssumeRoleForPodIdentity",)
"""The agent calls it as its node's role."""

IPV6_CNI = (
    {
        "Effect": "Allow",
        "Action": [
            *("ec2:AssignIpv6Addresses", "ec2:DescribeInstances", "ec2:DescribeTags"),
            *("ec2:DescribeNetworkInterfaces", "ec2:DescribeInstanceTypes", "ec2:DescribeSubnets"),
        ],
        "Resource": "*",
    },
    {"Effect": "Allow", "Action": ["ec2:CreateTags"], "Resource": "arn:*:ec2:*:*:network-interface/*"},
)
"""The statements of the CNI's policy in an IPv6 cluster, for which AWS manages none."""

PUBLISHED = {
    "aws-load-balancer-controller": "https://raw.githubusercontent.com/kubernetes-sigs/aws-load-balancer-controller/"
    "main/docs/install/iam_policy.json"
}
"""Where a project has its policy for the standard partition."""


class ManagedPolicy(NamedTuple):
    path: str
    """What its ARN has between ``policy`` and its name, such as ``/service-role/``."""
    allows: Sequence[Mapping[str, Sequence[str]]]
    """The ``Action`` or ``NotAction`` of its statements, without their resources and conditions."""


def managed(name: str) -> ManagedPolicy | None:
    """None if the shipped facts lack it, which says nothing of whether AWS has it."""
    row = facts.table("policies").rows.get(name)
    return row and ManagedPolicy(**row)
