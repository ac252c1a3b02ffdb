"""IAM roles for AWS services."""

import hashlib
import json
import re
from collections.abc import Sequence

from eksready_cdktf import terraform
from eksready_cdktf.binding import (
    Construct,
    TerraformResource,
    TerraformStack,
    data_aws_partition,
    iam_role,
    iam_role_policy_attachment,
)

_PARTITION_ID = "eksready-partition"
_LONGEST_PREFIX = 38

NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly")
"""The CNI's permissions are not here: it has a role of its own, out of reach of other pods."""


def partition(scope: Construct) -> data_aws_partition.DataAwsPartition:
    stack = TerraformStack.of(scope)
    found = stack.node.try_find_child(_PARTITION_ID)
    if isinstance(found, data_aws_partition.DataAwsPartition):
        return found
    return data_aws_partition.DataAwsPartition(stack, _PARTITION_ID)


class Role(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str,
        service: str,
        actions: Sequence[str] = ("sts:AssumeRole",),
        managed_policies: Sequence[str] = (),
        policy_arns: Sequence[str] = (),
    ) -> None:
        super().__init__(scope, id)
        statement = {"Effect": "Allow", "Principal": {"Service": service}, "Action": list(actions)}
        self.resource = iam_role.IamRole(
            self,
            "this",
            name_prefix="eksready-" if terraform.has_tokens(name) else f"{name[: _LONGEST_PREFIX - 1]}-",
            assume_role_policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]}),
        )
        prefix = f"arn:{partition(self).partition}:iam::aws:policy/"
        arns = {policy.rpartition("/")[2]: prefix + policy for policy in managed_policies}
        arns |= {id_for(arn, index): terraform.literal(arn) for index, arn in enumerate(policy_arns)}
        self.attachments: list[TerraformResource] = [
            iam_role_policy_attachment.IamRolePolicyAttachment(self, key, role=self.resource.name, policy_arn=arn)
            for key, arn in arns.items()
        ]
        """What uses the role waits for these, and so is destroyed before them."""


def id_for(arn: str, index: int) -> str:
    """A construct id that does not depend on the ARN's place in its list, unless it is a token."""
    if terraform.has_tokens(arn):
        return f"token-{index}"
    return f"{re.sub(r'[^A-Za-z0-9]', '', arn.rpartition('/')[2])}-{hashlib.sha256(arn.encode()).hexdigest()[:8]}"
