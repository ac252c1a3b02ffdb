"""The IAM role that a request passes to EKS."""

import re
from collections.abc import Iterator

from eksready.analysis import iam
from eksready.analysis.acceptance.table import MEASURED, Fault, Neighbours, alone, among
from eksready.model.requests import Kind, Request
from eksready.model.unknown import known_or

_SERVICES = {
    Kind.CLUSTER: "eks.amazonaws.com",
    Kind.NODE_GROUP: "ec2.amazonaws.com",
    Kind.FARGATE_PROFILE: "eks-fargate-pods.amazonaws.com",
    Kind.POD_IDENTITY: "pods.eks.amazonaws.com",
}
_PASSING = (*_SERVICES, Kind.ADDON)
_UPDATED = ("role_arn", "service_account_role_arn")


@alone(_PASSING, "Its role is given by the ARN of an IAM role.", "EKS API reference", *_UPDATED)
def is_a_role(request: Request) -> Iterator[Fault]:
    arn = request.principal.arn
    if arn and not re.match(r"arn:[\w-]+:iam::[^:]*:role/", arn):
        what = "the ARN of an instance profile" if ":instance-profile/" in arn else "not a role's ARN"
        yield Fault(f"what it gives as its role is {what}", "write the arn of an aws_iam_role")


@among(
    tuple(_SERVICES),
    "Its role trusts the service that assumes it: EKS, EC2, Fargate's pods or Pod Identity.",
    "the AWS provider, cluster.go and fargate_profile.go; hashicorp/terraform-provider-aws#41483",
    *_UPDATED,
)
def is_trusted(request: Request, others: Neighbours) -> Iterator[Fault]:
    role, service = request.principal.role, _SERVICES[request.kind]
    # A policy with no statement is IAM's to refuse, and EC2 runs the control plane of a local cluster.
    if role is None or not known_or(role.trust, {}).get("Statement") or request["outpost_config"].is_set:
        return
    if any(iam.trusts(role, "Service", each) is not False for each in (service, f"{service}.cn")):
        return  # Some names in China's regions end in .cn.
    # An association for an add-on's service account is identity-missing's.
    if all(x.address != request.address for addon in others.model.addons for x in addon.spec.grants or ()):
        yield Fault(f"its role, {role.name}, does not trust {service}", "add that service to its assume_role_policy")


@among(_PASSING[1:], "Its role is in the cluster's account.", MEASURED, *_UPDATED)
def is_in_the_account(request: Request, others: Neighbours) -> Iterator[Fault]:
    theirs = others.cluster.principal.account if others.cluster else ""
    if theirs and request.principal.account not in ("", theirs):
        advice = "use a role in the cluster's account" + ", with this one as target_role_arn" * (
            request.kind is Kind.POD_IDENTITY
        )
        yield Fault("its role is in another account than the cluster's role", advice)
