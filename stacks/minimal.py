"""The least that works: a VPC, a cluster, two nodes and the core add-ons."""

from constructs import Construct

from eksready_cdktf import Cluster
from stacks.library import AwsProvider, LocalBackend, TerraformStack


class MinimalStack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region="us-east-1")
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        cluster = Cluster(self, "eks", name=id, version="1.36")
        cluster.add_node_group("main")
        cluster.add_outputs()
