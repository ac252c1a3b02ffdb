"""Add-ons for a cluster that was made elsewhere, and that has the Pod Identity agent."""

from constructs import Construct

from eksready_cdktf import Cluster
from stacks.library import AwsProvider, LocalBackend, TerraformStack, TerraformVariable


class ExistingClusterStack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region="us-east-1")
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        name = TerraformVariable(self, "cluster", type="string", default="minimal")
        cluster = Cluster.from_name(self, "eks", name=name.string_value)
        cluster.add_addon("aws-ebs-csi-driver")
        cluster.add_addon("cert-manager")
        cluster.add_addon("adot")  # It waits for cert-manager by itself.
