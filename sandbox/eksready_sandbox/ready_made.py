"""The names of the VPC and roles that the `ready_made` setting adds to the account."""

from dataclasses import dataclass

from eksready_sandbox.environment import ACCOUNT_ID


@dataclass(frozen=True)
class ReadyMade:
    """The ready-made subnets and roles. They are the same in every sandbox, so Terraform can spell them out."""

    subnet_ids: tuple[str, ...] = ("subnet-0aaa1111", "subnet-0bbb2222")
    """Private, in two zones, with a way out for IPv4 and IPv6."""
    cluster_role: str = f"arn:aws:iam::{ACCOUNT_ID}:role/cluster"
    node_role: str = f"arn:aws:iam::{ACCOUNT_ID}:role/node"
    fargate_role: str = f"arn:aws:iam::{ACCOUNT_ID}:role/pods"


READY_MADE = ReadyMade()
