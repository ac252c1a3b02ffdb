"""Makes clusters in a sandbox, with boto3."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from bench.timing import require
from eksready_sandbox import READY_MADE, Sandbox

T = TypeVar("T")


def wait(probe: Callable[[], T | None], what: str, seconds: float = 300) -> T:
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        require(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.2)
    return value


@dataclass(frozen=True)
class Cluster:
    box: Sandbox
    name: str
    eks: Any

    @classmethod
    def create(cls, box: Sandbox, name: str) -> Self:
        """With the CNI and kube-proxy, and no nodes."""
        box.configure(ready_made=True)
        eks = box.client("eks")
        eks.create_cluster(
            name=name,
            roleArn=_role(box, f"{name}-cluster", "eks", "AmazonEKSClusterPolicy"),
            resourcesVpcConfig={"subnetIds": READY_MADE.subnet_ids, "endpointPrivateAccess": True},
            accessConfig={"authenticationMode": "API"},
            bootstrapSelfManagedAddons=False,
        )
        wait(lambda: eks.describe_cluster(name=name)["cluster"]["status"] == "ACTIVE", "the cluster")
        cluster = cls(box, name, eks)
        cluster.add_addons("vpc-cni", "kube-proxy")
        return cluster

    def call(self, operation: str, **parameters: Any) -> Any:
        return getattr(self.eks, operation)(clusterName=self.name, **parameters)

    def add_addons(self, *names: str) -> None:
        for name in names:
            self.call("create_addon", addonName=name)
        self.await_addons(*names)

    def await_addons(self, *names: str) -> None:
        def statuses() -> set[str]:
            return {self.call("describe_addon", addonName=name)["addon"]["status"] for name in names}

        wait(lambda: statuses() == {"ACTIVE"}, ", ".join(names))

    def add_group(self, name: str, **parameters: Any) -> None:
        self.call(
            "create_nodegroup",
            nodegroupName=name,
            nodeRole=READY_MADE.node_role,
            subnets=READY_MADE.subnet_ids,
            instanceTypes=["m6i.xlarge"],
            scalingConfig={"minSize": 2, "desiredSize": 2, "maxSize": 4},
            **parameters,
        )
        wait(lambda: self.call("describe_nodegroup", nodegroupName=name)["nodegroup"]["status"] == "ACTIVE", name)


def _role(box: Sandbox, name: str, service: str, *policies: str) -> str:
    iam = box.client("iam")
    trust = {"Effect": "Allow", "Principal": {"Service": f"{service}.amazonaws.com"}, "Action": "sts:AssumeRole"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    arn: str = iam.create_role(RoleName=name, AssumeRolePolicyDocument=document)["Role"]["Arn"]
    for policy in policies:
        iam.attach_role_policy(RoleName=name, PolicyArn=f"arn:aws:iam::aws:policy/{policy}")
    return arn
