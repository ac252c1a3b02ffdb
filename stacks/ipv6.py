"""IPv6 for pods and services, in a dual-stack VPC. The CNI's role gets the IPv6 permissions."""

from constructs import Construct

from eksready_cdktf import Cluster
from stacks.library import AwsProvider, LocalBackend, TerraformStack


class Ipv6Stack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region="us-east-1")
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        cluster = Cluster(self, "eks", name=id, version="1.36", ip_family="ipv6")
        cluster.add_node_group("main", instance_types=["m6i.large", "m7i.large"], max_size=6)
        cluster.add_outputs()
