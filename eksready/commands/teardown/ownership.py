"""Whose a resource is, by the tags that its maker wrote.

A cluster's tag alone proves nothing, since people put it on their own subnets, groups and instances. It counts only
beside the mark of the controller that made the resource, and only if no tag names another cluster.
"""

from collections.abc import Mapping
from typing import Any

from eksready.model.cluster import CLUSTER_TAG

Resource = Mapping[str, Any]

NAME_KEYS = (
    "aws:eks:cluster-name",
    "cluster.k8s.amazonaws.com/name",
    "ebs.csi.aws.com/cluster-name",
    "eks:cluster-name",
    "eks:eks-cluster-name",
    "elbv2.k8s.aws/cluster",
    "KubernetesCluster",
)
_STACK_KEYS = (
    "ingress.k8s.aws/stack",
    "service.k8s.aws/stack",
    "gateway.k8s.aws.alb/stack",
    "gateway.k8s.aws.nlb/stack",
    "ingress.eks.amazonaws.com/stack",
    "service.eks.amazonaws.com/stack",
)
_CNI_DESCRIPTIONS = ("aws-K8S-", "aws-k8s-branch-eni", "aws-k8s-trunk-eni")


def tags_of(resource: Resource) -> dict[str, str]:
    return {each["Key"]: each.get("Value", "") for each in resource.get("Tags") or resource.get("TagSet") or ()}


def clusters_named(resource: Resource) -> set[str]:
    tags = tags_of(resource)
    by_key = {key.removeprefix(CLUSTER_TAG) for key in tags if key.startswith(CLUSTER_TAG)}
    return by_key | {tags[key] for key in NAME_KEYS if tags.get(key)}


def belongs(resource: Resource, cluster: str) -> bool:
    """Its tags name this cluster, no other, and do not call it shared."""
    return clusters_named(resource) == {cluster} and tags_of(resource).get(CLUSTER_TAG + cluster, "owned") == "owned"


def made_for_a_balancer(resource: Resource) -> bool:
    """A load balancer, target group or security group that a controller made for a Service, an Ingress or a Gateway."""
    tags = tags_of(resource)
    return (
        any(key in tags for key in ("kubernetes.io/service-name", *_STACK_KEYS))
        or tags.get("elbv2.k8s.aws/resource") == "backend-sg"
        or resource.get("GroupName", "").startswith("k8s-elb-")
    )


def made_by_eks(group: Resource, cluster: str) -> bool:
    """The cluster's own security group. Only AWS can write a tag that starts with ``aws:``."""
    named: bool = group["GroupName"].startswith(f"eks-cluster-sg-{cluster}-")
    return named and tags_of(group).get("aws:eks:cluster-name") == cluster


def made_by_karpenter(instance: Resource) -> bool:
    tags = tags_of(instance)
    launched = "karpenter.sh/nodepool" in tags or "karpenter.sh/provisioner-name" in tags
    # A group may carry the label as a tag, for the cluster autoscaler's sake.
    return launched and "aws:autoscaling:groupName" not in tags


def made_by_the_cni(interface: Resource) -> bool:
    return str(interface.get("Description", "")).startswith(_CNI_DESCRIPTIONS)


def node_of(interface: Resource) -> str:
    """The instance for which the CNI made an interface."""
    described = str(interface.get("Description", "")).removeprefix("aws-K8S-")
    return tags_of(interface).get("node.k8s.amazonaws.com/instance_id") or (
        described if described.startswith("i-") else ""
    )
