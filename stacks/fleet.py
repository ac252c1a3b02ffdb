"""Many clusters from one table. Each has its own stack and its own locked state, so they deploy side by side."""

from dataclasses import dataclass

from constructs import Construct

from eksready_cdktf import Cluster
from stacks.library import AwsProvider, AwsProviderAssumeRole, S3Backend, TerraformStack

STATE_BUCKET = "example-terraform-state"
STATE_REGION = "us-east-1"


@dataclass(frozen=True)
class Member:
    region: str
    version: str
    role_arn: str
    """Terraform and the guard assume it, and it administers the cluster."""


FLEET = {
    "staging-us": Member("us-east-1", "1.36", "arn:aws:iam::123456789012:role/deploy"),
    "prod-us": Member("us-east-1", "1.36", "arn:aws:iam::111122223333:role/deploy"),
    "prod-eu": Member("eu-west-1", "1.36", "arn:aws:iam::111122223333:role/deploy"),
}


class FleetStack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        member = FLEET[id]
        AwsProvider(self, "aws", region=member.region, assume_role=[AwsProviderAssumeRole(role_arn=member.role_arn)])
        backend = S3Backend(self, bucket=STATE_BUCKET, key=f"eks/{id}.tfstate", region=STATE_REGION, encrypt=True)
        backend.add_override("use_lockfile", True)  # S3's own locking, which is newer than CDKTF's S3Backend.

        cluster = Cluster(self, "eks", name=id, version=member.version, admins=[member.role_arn], tags={"fleet": id})
        cluster.add_node_group("main", max_size=6)
        cluster.add_addon("metrics-server")
        cluster.add_outputs()
