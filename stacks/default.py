"""A cluster in which every node is tainted: add-ons run on the system group, and applications on their own."""

from constructs import Construct

from eksready_cdktf import Cluster, Taint
from stacks.library import AwsProvider, LocalBackend, TerraformStack


class DefaultStack(TerraformStack):
    def __init__(self, scope: Construct, id: str, *, region: str = "us-east-1") -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region=region)
        # Relative to cdktf.out/stacks/<id>, so the state sits beside cdktf.json. For a team, use S3Backend.
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        cluster = Cluster(self, "eks", name=id, version="1.36")
        cluster.add_node_group(
            "system",
            instance_types=["m6i.large"],
            min_size=2,
            max_size=3,
            taints=[Taint("dedicated", "system", "NoSchedule")],
            system=True,
        )
        cluster.add_node_group(
            "apps",
            instance_types=["m6i.xlarge"],
            min_size=2,
            max_size=6,
            labels={"workload": "apps"},
            taints=[Taint("dedicated", "apps", "NoSchedule")],
        )
        cluster.add_addon("aws-ebs-csi-driver", configuration={"defaultStorageClass": {"enabled": True}})
        cluster.add_addon("metrics-server")

        cluster.add_outputs()
