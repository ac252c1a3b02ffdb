"""EKS Auto Mode, which replaces node groups, the CNI, kube-proxy, CoreDNS and the EBS driver."""

from constructs import Construct

from eksready_cdktf import Cluster
from stacks.library import AwsProvider, LocalBackend, TerraformStack


class AutoModeStack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region="us-east-1")
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        cluster = Cluster(self, "eks", name=id, version="1.36", auto_mode=True)
        cluster.add_addon("metrics-server")
        cluster.add_outputs()
