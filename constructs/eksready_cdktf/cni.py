"""What the VPC CNI needs in a cluster that hands out prefixes."""

from collections.abc import Mapping
from typing import Any

from eksready.model import configuration
from eksready_cdktf import iam
from eksready_cdktf.account import Account

NAME = "vpc-cni"

_READ = ("Instances", "InstanceTypes", "NetworkInterfaces", "SecurityGroups", "Subnets", "Tags")


def ipv6_grants(account: Account) -> iam.Grants:
    """AWS's managed policy covers only IPv4."""
    return iam.Grants(
        statements=(
            iam.allow(["ec2:AssignIpv6Addresses", *(f"ec2:Describe{each}" for each in _READ)], ["*"]),
            iam.allow(["ec2:CreateTags"], [f"arn:{account.partition}:ec2:*:*:network-interface/*"]),
        )
    )


def with_prefix_delegation(values: Mapping[str, Any] | None) -> Mapping[str, Any]:
    merged = configuration.merge({"env": {"ENABLE_PREFIX_DELEGATION": "true", "WARM_PREFIX_TARGET": "1"}}, values or {})
    if configuration.lookup(merged, ("env", "ENABLE_PREFIX_DELEGATION")) != "true":
        raise ValueError(f"Add-on {NAME}: its env turns off the cluster's prefix_delegation. Remove one of the two.")
    return merged
