"""No way to or from the internet: a private endpoint, VPC endpoints and self-managed nodes."""

from constructs import Construct

from eksready_cdktf import Cluster, Endpoint, Taint, Vpc
from stacks.library import AwsProvider, LocalBackend, TerraformStack


class PrivateStack(TerraformStack):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        AwsProvider(self, "aws", region="us-east-1")
        LocalBackend(self, path=f"../../../terraform.{id}.tfstate")

        vpc = Vpc(self, "vpc", cidr="10.20.0.0/16", zones=2, nat_gateways=0, endpoints=["logs"])
        cluster = Cluster(
            self, "eks", name=id, version="1.36", vpc=vpc, endpoint=Endpoint.PRIVATE, service_cidr="172.20.0.0/16"
        )
        cluster.add_ingress_rule("runners", cidr="10.0.0.0/16")  # Where Terraform runs, in a network that you peer.
        cluster.add_self_managed_group(
            "main", max_size=4, user_data='#!/bin/bash\necho "booted as ${HOSTNAME}" > /etc/motd\n'
        )
        cluster.add_self_managed_group(
            "batch",
            instance_types=["c6i.xlarge", "c7i.xlarge"],
            os="bottlerocket",
            spot=True,
            min_size=1,
            max_size=10,
            taints=[Taint("dedicated", "batch", "NoSchedule")],
        )
        cluster.add_outputs()
