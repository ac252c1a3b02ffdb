"""Text that eksready writes into Terraform, and knows again when it reads a stack or a plan."""

from collections.abc import Mapping
from typing import Any, TypeGuard

GUARD_NODE = "eksready guard"
"""The ``input`` of a ``terraform_data`` that runs a guard step."""

FIRST_DEPLOY = "eksready_first_deploy"
"""A key in a synthesized resource's ``//`` comment. It has, as JSON, the values of arguments that read the account."""

KARPENTER_TAG = "_karpenter_group-tag_"
"""Part of the name of the ``aws_ec2_tag`` that ``add_karpenter`` puts on a cluster's security group."""

DRAIN_NODE = "cluster-drain"
"""Part of the name of the ``terraform_data`` whose destruction has Karpenter remove its nodes."""

OTHER_NODES = "other-nodes"
"""The id of the ``terraform_data`` that says of the cluster in its ``input`` that it has nodes from other code."""

HAS_OTHER_NODES = "it has nodes that were made elsewhere"
"""What that means to a reader."""


def is_guard_input(value: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(value, Mapping) and {"schema_version", "wave", "addons"} <= value.keys()
