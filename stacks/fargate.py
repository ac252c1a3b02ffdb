"""No nodes. CoreDNS is set to run on Fargate, and external-dns gets its role by IRSA."""

from constructs import Construct

from eksready_cdktf import Cluster
from stacks.library import AwsProvider, LocalBackend, TerraformStack


class FargateStack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region="us-east-1")
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        cluster = Cluster(self, "eks", name=id, version="1.36")
        cluster.add_fargate_profile("system", namespaces=["kube-system", "external-dns"])
        cluster.add_fargate_profile("apps", namespaces=["default", "app-*"])
        cluster.add_addon("external-dns")
        cluster.add_outputs()
