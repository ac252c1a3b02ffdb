"""Whether a VPC endpoint's policy lets through the call that a node or a pod needs of its service."""

from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.trust import policies
from eksready.analysis.trust.policies import NO_RESOURCE, Principal, Request
from eksready.model.iam import GAP
from eksready.model.topology import Endpoint

_LAYERS = "prod-REGION-starport-layer-bucket/"
_PARTITIONS = ("aws", "aws-cn", "aws-us-gov")
_CALLS = {
    "s3": ("s3:GetObject", f"arn:PARTITION:s3:::{_LAYERS.replace('REGION', GAP)}{GAP}"),
    "ecr.api": ("ecr:GetAuthorizationToken", NO_RESOURCE),
    "ecr.dkr": ("ecr:BatchGetImage", GAP),
    "ec2": ("ec2:DescribeInstances", NO_RESOURCE),
    "sts": ("sts:AssumeRoleWithWebIdentity", GAP),
    "eks-auth": ("eks-auth:AssumeRoleForPodIdentity", GAP),
}


def permits(endpoint: Endpoint, service: str) -> Answer:
    """The caller and the request's keys are not known, so it is a yes unless no caller would be let through."""
    if endpoint.policy is None or service not in _CALLS:
        return True
    action, resource = _CALLS[service]
    requests = (Request(action, Principal("AWS", GAP), resource.replace("PARTITION", each)) for each in _PARTITIONS)
    if any(policies.decide([endpoint.policy], each) is not False for each in requests):
        return True
    what = f"{action} on {_LAYERS}*, where ECR keeps the layers of images" if service == "s3" else action
    return Barrier(
        f"the policy of the {service} endpoint {endpoint.name} does not allow {what}",
        f"allow {what} in that policy",
        "an endpoint's policy is judged without a real request",
    )
