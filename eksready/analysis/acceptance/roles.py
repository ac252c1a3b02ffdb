"""The IAM role that a request passes to EKS."""

import re
from collections.abc import Iterator

from eksready.analysis.acceptance.clusters import has_auto_mode
from eksready.analysis.acceptance.table import GUIDE, MEASURED, Fault, Neighbours, alone, among
from eksready.analysis.trust import assuming
from eksready.analysis.trust.patterns import is_like
from eksready.model.findings import Severity
from eksready.model.iam import Role, statements, strings
from eksready.model.requests import Kind, Principal, Request
from eksready.model.unknown import known_or

_SERVICES = {
    Kind.CLUSTER: "eks.amazonaws.com",
    Kind.NODE_GROUP: "ec2.amazonaws.com",
    Kind.FARGATE_PROFILE: "eks-fargate-pods.amazonaws.com",
    Kind.POD_IDENTITY: "pods.eks.amazonaws.com",
}
_PASSING = (*_SERVICES, Kind.ADDON)
_UPDATED = ("role_arn", "service_account_role_arn")


def is_no_principal(request: Request) -> bool:
    """Whether its ARN is that of a new instance profile or group."""
    return request.principal.address.startswith(("aws_iam_instance_profile.", "aws_iam_group."))


def _distrusts(role: Role | None, service: str) -> bool:
    """A policy with no statement is IAM's to refuse."""
    if role is None or not known_or(role.trust, {}).get("Statement"):
        return False
    return not role.trust_doubt and assuming.names_service(role, service) is False


@alone(_PASSING, "Its role is given by the ARN of an IAM role.", "EKS API reference", *_UPDATED)
def is_a_role(request: Request) -> Iterator[Fault]:
    arn = request.principal.arn
    if is_no_principal(request):
        yield Fault(f"it gives {request.principal.address} as its role", "write the arn of an aws_iam_role")
    elif ":role/aws-service-role/" in arn:
        yield Fault("its role is a service-linked one", "give it a role of your own")
    elif arn and not re.match(r"arn:[\w-]+:iam::[^:]*:role/", arn):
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
    if role is None or not _distrusts(role, service) or request["outpost_config"].is_set:
        return  # EC2 runs the control plane of a local cluster.
    # An association for an add-on's service account is identity-missing's.
    if all(x.address != request.address for addon in others.model.addons for x in addon.spec.grants or ()):
        yield Fault(f"its role, {role.name}, does not trust {service}", "add that service to its assume_role_policy")


@alone(
    Kind.CLUSTER,
    "In Auto Mode, the nodes' role trusts EC2, and the cluster's allows EKS `sts:TagSession`.",
    f"{GUIDE}, auto-enable-existing",
    "compute_config",
)
def auto_mode_roles(cluster: Request) -> Iterator[Fault]:
    own, nodes, ec2 = cluster.principal.role, cluster.node_role.role, _SERVICES[Kind.NODE_GROUP]
    if not has_auto_mode(cluster):
        return
    if nodes and _distrusts(nodes, ec2):
        yield Fault(
            f"the nodes' role, {nodes.name}, does not trust {ec2}", "add that service to its assume_role_policy"
        )
    actions = [x for each in statements(known_or(own.trust, {})) for x in strings(each.get("Action"))] if own else []
    if own and actions and all(is_like(each.lower(), "sts:tagsession") is False for each in actions):
        text = f"its role, {own.name}, does not allow sts:TagSession, which Auto Mode needs"
        yield Fault(text, "add that action to its assume_role_policy", Severity.WARNING)


@among(_PASSING[1:], "Its role is in the cluster's account.", MEASURED, *_UPDATED, "pod_identity_association")
def is_in_the_account(request: Request, others: Neighbours) -> Iterator[Fault]:
    theirs = others.cluster.principal.account if others.cluster else ""
    inline = (known_or(x["role_arn"].text(), "") for x in known_or(request["pod_identity_association"].blocks(), []))
    accounts = {request.principal.account, *(Principal(each).account for each in inline)}
    if theirs and accounts - {"", theirs}:
        advice = "use a role in the cluster's account" + ", with this one as target_role_arn" * (
            request.kind is Kind.POD_IDENTITY
        )
        yield Fault("its role is in another account than the cluster's role", advice)
