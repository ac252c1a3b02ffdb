"""A Fargate profile's selectors, subnets and role."""

from eksready_sandbox.aws import network
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import invalid_parameter
from eksready_sandbox.eks.refusals import existence

_MOST_SELECTORS = _MOST_LABELS = 5


def check(call: Call) -> None:
    """Judge a CreateFargateProfile request."""
    account, selectors = call.world.account, call.get("selectors", [])
    if not selectors or not all(each.get("namespace") for each in selectors):
        raise invalid_parameter("Fargate Profile must have at least one selector with at least one namespace value.")
    if len(selectors) > _MOST_SELECTORS:
        raise invalid_parameter(f"Request contains more than {_MOST_SELECTORS} Selectors")
    if any(len(each.get("labels", {})) > _MOST_LABELS for each in selectors):
        raise invalid_parameter(f"Request contains Selector with more than {_MOST_LABELS} Label pairs")
    existence.check_execution_role(call, call["podExecutionRoleArn"])
    for subnet in existence.subnets(call, call.get("subnets", [])):
        if network.is_public(account, call.region, subnet):
            raise invalid_parameter(f"Subnet {subnet['SubnetId']} provided in Fargate Profile is not a private subnet")
