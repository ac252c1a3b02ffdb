"""Failures that Terraform meets, each set up so that CoreDNS, once added, cannot run.

The fifth, a drain that hangs on a budget, is eksctl's and kubectl's: Terraform drains nothing when it deletes.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bench.clusters import Cluster, wait
from bench.kube import Kube
from eksready_sandbox import READY_MADE

GRACE = 160
"""The seconds that a node may take to start: long enough for polling to have slowed to its slowest."""

_ZONES = "ec2:DescribeAvailabilityZones"
_TAINT = {"key": "dedicated", "value": "apps", "effect": "NO_SCHEDULE"}
_POOL = {"pool": "dns"}


@dataclass(frozen=True)
class Failure:
    name: str
    cause: str
    """The words that name it."""
    set_up: Callable[[Cluster], None]
    values: dict[str, Any] = field(default_factory=dict)
    """CoreDNS's configuration."""
    provable_at: Callable[[Cluster], float] | None = None
    """When the evidence came to exist, if that may be after Terraform began on the add-on."""


def _tainted_nodes(cluster: Cluster) -> None:
    cluster.add_group("apps", taints=[_TAINT])


def _fargate_only(cluster: Cluster) -> None:
    selectors = [{"namespace": "apps"}]
    cluster.call(
        "create_fargate_profile",
        fargateProfileName="apps",
        podExecutionRoleArn=READY_MADE.fargate_role,
        selectors=selectors,
    )


def _no_nodes(cluster: Cluster) -> None:
    box = cluster.box
    box.configure(instance_quota=0)
    image = box.client("ec2").describe_images()["Images"][0]["ImageId"]
    data = {"ImageId": image, "InstanceType": "m6i.large"}
    box.client("ec2").create_launch_template(LaunchTemplateName="workers", LaunchTemplateData=data)
    box.client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName="workers",
        LaunchTemplate={"LaunchTemplateName": "workers"},
        MinSize=2,
        MaxSize=2,
        VPCZoneIdentifier=",".join(READY_MADE.subnet_ids),
        Tags=[{"Key": f"kubernetes.io/cluster/{cluster.name}", "Value": "owned", "PropagateAtLaunch": True}],
    )


def _uninitialized_nodes(cluster: Cluster) -> None:
    policy = json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": _ZONES, "Resource": "*"}]})
    iam = cluster.box.client("iam")
    iam.put_role_policy(RoleName=f"{cluster.name}-cluster", PolicyName="narrow", PolicyDocument=policy)
    cluster.add_group("apps")


def _karpenter_uninitialized(cluster: Cluster) -> None:
    cluster.add_group("system")
    cluster.box.configure(karpenter=True, cloud_controller_misses=1)
    kube = Kube(cluster.box, cluster.name)

    def established() -> bool:
        kinds = kube.items("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
        return any(x["spec"]["names"]["kind"] == "NodePool" and x["status"].get("conditions") for x in kinds)

    wait(established, "Karpenter's resource types")
    kube.deploy("default", "karpenter", 1, {"containers": [{"name": "main", "image": "registry.invalid/karpenter"}]})
    template = {"metadata": {"labels": _POOL}, "spec": {"nodeClassRef": {"name": "default"}}}
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "dns"}}
    kube.request("POST", "/apis/karpenter.sh/v1/nodepools", pool | {"spec": {"template": template}})


def _end_of_grace(cluster: Cluster) -> float:
    """Until then, a stuck node cannot be told from a young one."""
    nodes = Kube(cluster.box, cluster.name).items("/api/v1/nodes?labelSelector=pool=dns")
    return min(datetime.fromisoformat(each["metadata"]["creationTimestamp"]).timestamp() for each in nodes) + GRACE


FAILURES = (
    Failure("tainted-nodes", "taint dedicated=apps:NoSchedule is not tolerated", _tainted_nodes),
    Failure("fargate-only", "Fargate profile", _fargate_only),
    Failure("no-nodes", "VcpuLimitExceeded", _no_nodes),
    Failure("uninitialized-nodes", _ZONES, _uninitialized_nodes),
    Failure(
        "karpenter-uninitialized",
        "never lost the uninitialized taint",
        _karpenter_uninitialized,
        {"nodeSelector": _POOL},
        _end_of_grace,
    ),
)
