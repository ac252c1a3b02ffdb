"""Add-ons, Karpenter and the load balancer controller on a tainted system group. Karpenter supplies all other nodes."""

import os

from constructs import Construct

from eksready_cdktf import Cluster, Taint, Vpc
from stacks.library import AwsProvider, LocalBackend, TerraformStack, TerraformVariable


class ProductionStack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region="us-east-1")
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        # Neither has a default. Set TF_VAR_public_access_cidrs='["..."]' and TF_VAR_developers_role_arn.
        cidrs = TerraformVariable(
            self, "public_access_cidrs", type="list(string)", description="Your ranges, and your CI runners'."
        )
        developers = TerraformVariable(
            self, "developers_role_arn", type="string", description="An IAM role that may edit the namespace web."
        )

        tags = {"environment": "production"}
        cluster = Cluster(
            self,
            "eks",
            name=id,
            version="1.36",
            vpc=Vpc(self, "vpc", nat_gateways=3, tags=tags),
            public_access_cidrs=cidrs.list_value,
            prefix_delegation=True,
            secrets_key=True,
            log_retention_days=365,
            deletion_protection=True,
            tags=tags,
        )
        cluster.add_access_entry(
            "developers",
            principal=developers.string_value,
            policies=["AmazonEKSEditPolicy"],
            namespaces=["web"],
        )
        cluster.add_node_group(
            "system",
            instance_types=["m7g.large"],
            os="bottlerocket",
            min_size=3,
            taints=[Taint("dedicated", "system", "NoSchedule")],
            system=True,
        )
        # A mirror or a folder that has the three charts. Without it, they come from their publishers.
        charts = os.environ.get("CHART_REPOSITORY") or None
        cluster.add_load_balancer_controller(repository=charts)
        karpenter = cluster.add_karpenter(install=True, repository=charts)
        karpenter.add_node_pool("general", os="bottlerocket", architectures=["amd64", "arm64"], limits={"cpu": 200})
        cluster.add_addon("aws-ebs-csi-driver", configuration={"defaultStorageClass": {"enabled": True}})
        cluster.add_addon("metrics-server")

        cluster.add_outputs()
