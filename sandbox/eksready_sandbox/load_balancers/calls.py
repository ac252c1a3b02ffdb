"""A sample of the AWS calls that make a load balancer and delete it, with the resources and tags that they name."""

from eksready_sandbox.controllers.credentials import Call, request_tags, resource_tags
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.load_balancers.kinds import Kind

_ELB = "elasticloadbalancing"


def create(region: str, kind: Kind, tags: dict[str, str]) -> list[Call]:
    """In the controller's order."""
    group, targets, balancer = _arns(region, kind)
    asked, held = request_tags(tags), resource_tags(tags)
    return [
        Call(f"{_ELB}:DescribeLoadBalancers"),
        Call("ec2:DescribeSecurityGroups"),
        Call("ec2:CreateSecurityGroup", group, asked),
        Call("ec2:CreateTags", group, (*asked, ("ec2:CreateAction", "CreateSecurityGroup"))),
        Call("ec2:AuthorizeSecurityGroupIngress", group, held),
        Call(f"{_ELB}:DescribeTargetGroups"),
        Call(f"{_ELB}:CreateTargetGroup", targets, asked),
        Call(f"{_ELB}:AddTags", targets, (*asked, (f"{_ELB}:CreateAction", "CreateTargetGroup"))),
        Call(f"{_ELB}:CreateLoadBalancer", balancer, asked),
        Call(f"{_ELB}:AddTags", balancer, (*asked, (f"{_ELB}:CreateAction", "CreateLoadBalancer"))),
        Call(f"{_ELB}:CreateListener", balancer, asked + held),
        Call(f"{_ELB}:RegisterTargets", targets, held),
    ]


def delete(region: str, kind: Kind, tags: dict[str, str], *, is_made: bool) -> list[Call]:
    """The controller has to look before it lets an object go, even if it made nothing for it."""
    actions = (f"{_ELB}:DeleteLoadBalancer", f"{_ELB}:DeleteTargetGroup", "ec2:DeleteSecurityGroup")
    arns = reversed(_arns(region, kind))
    deletions = [Call(action, arn, resource_tags(tags)) for action, arn in zip(actions, arns, strict=True) if is_made]
    return [Call(f"{_ELB}:DescribeLoadBalancers"), Call("ec2:DescribeSecurityGroups"), *deletions]


def _arns(region: str, kind: Kind) -> tuple[str, str, str]:
    place = f"{region}:{ACCOUNT_ID}"
    return (
        f"arn:aws:ec2:{place}:security-group/new",
        f"arn:aws:{_ELB}:{place}:targetgroup/k8s/new",
        f"arn:aws:{_ELB}:{place}:loadbalancer/{kind.balancer_type[:3]}/k8s/new",
    )
