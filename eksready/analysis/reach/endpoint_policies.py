"""Whether a VPC endpoint's policy lets through the call that a node or a pod needs of its service."""

from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.reach import changes
from eksready.analysis.reach.sites import Survey
from eksready.analysis.trust import policies
from eksready.analysis.trust.policies import NO_RESOURCE, Principal, Request
from eksready.catalogue.policies import NODE_PULL
from eksready.model.iam import GAP, statements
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


def permits(survey: Survey, endpoint: Endpoint, service: str) -> Answer:
    """The caller and the request's keys are not known, so it is a yes unless no caller would be let through."""
    if endpoint.policy is None or service not in _CALLS:
        return True
    action, resource = _CALLS[service]
    requests = (Request(action, Principal("AWS", GAP), resource.replace("PARTITION", each)) for each in _PARTITIONS)
    if any(policies.decide([endpoint.policy], each) is not False for each in requests):
        return True
    what = f"{action} on {_LAYERS}*, where ECR keeps the layers of images" if service == "s3" else action
    found = list(statements(endpoint.policy))
    is_denied = policies.is_denied(found, Request(action, Principal("AWS", GAP), resource.replace("PARTITION", "aws")))
    layers = f"arn:*:s3:::{_LAYERS.replace('REGION', survey.region or '*')}*"
    actions = NODE_PULL if service.startswith("ecr.") else (action,)
    added = {"Effect": "Allow", "Principal": "*", "Action": actions, "Resource": layers if service == "s3" else "*"}
    wider = None if is_denied else {**endpoint.policy, "Statement": [*found, added]}
    return Barrier(
        f"the policy of the {service} endpoint {endpoint.name} does not allow {what}",
        changes.allow_through(survey, endpoint, f"allow {what} in that policy", wider),
        "an endpoint's policy is judged without a real request",
    )
