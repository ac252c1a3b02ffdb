"""The subnets, security groups and roles that a request names must exist, and a role must trust its user."""

from collections.abc import Iterable, Sequence

from eksready_sandbox.aws import iam, network, trust
from eksready_sandbox.aws.vpcs import vpcs_of
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import invalid_parameter
from eksready_sandbox.json_types import Json


def subnets(call: Call, subnet_ids: Sequence[str]) -> list[Json]:
    """The subnets with these IDs."""
    found = network.existing_subnets(call.world.account, call.region, subnet_ids)
    for wanted in subnet_ids:
        if all(each["SubnetId"] != wanted for each in found):
            raise invalid_parameter(f"The subnet ID '{wanted}' does not exist (Error Code: InvalidSubnetID.NotFound)")
    return found


def check_groups(call: Call, group_ids: Iterable[str], vpc_id: str) -> None:
    """They must be in the cluster's VPC."""
    for wanted in group_ids:
        if vpcs_of(call.world.account, call.region).groups.get(wanted, {}).get("VpcId") != vpc_id:
            raise invalid_parameter(
                f"The security group '{wanted}' does not exist in VPC '{vpc_id}' (Error Code: InvalidGroup.NotFound)"
            )


def check_cluster_role(call: Call, role: str) -> None:
    """A local cluster on an Outpost runs on instances."""
    service = "ec2.amazonaws.com" if call.get("outpostConfig") else "eks.amazonaws.com"
    if not trust.trusts_service(call.world.account, role, service):
        raise invalid_parameter(
            f"Role with arn: {role}, could not be assumed because it does not exist or the trusted entity is "
            "not correct"
        )


def check_node_role(call: Call, role: str) -> None:
    """That of a managed node group, or of Auto Mode's nodes."""
    if not iam.find_role(call.world.account, role):
        raise invalid_parameter(f"The role with name {iam.role_name(role)} cannot be found.")
    if not trust.trusts_service(call.world.account, role, "ec2.amazonaws.com"):
        raise invalid_parameter(
            "Following required service principals [ec2.amazonaws.com] were not found in the trust relationships of "
            f"nodeRole {role}"
        )


def check_execution_role(call: Call, role: str) -> None:
    """That of a Fargate profile."""
    if not trust.trusts_service(call.world.account, role, "eks-fargate-pods.amazonaws.com"):
        raise invalid_parameter(
            "Misconfigured PodExecutionRole Trust Policy; Please add the eks-fargate-pods.amazonaws.com "
            "Service Principal"
        )
