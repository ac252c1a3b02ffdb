"""What carries a run's tag in AWS, whatever the Terraform state says."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from acceptance.shape import TAG
from eksready.clients.aws import Aws, asking, if_present

Item = Mapping[str, Any]

LAUNCHED = ("instance", "volume")
"""The kinds that come and go with the Auto Scaling group, and so are in no Terraform state."""


@dataclass(frozen=True)
class Resource:
    kind: str
    id: str
    """As in the Terraform state."""
    delete: Callable[[], object] | None
    """None if it is being deleted, or goes with something else."""

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


def find(aws: Aws, name: str) -> list[Resource]:
    """Each comes before what it depends on."""
    with asking():
        return [*_compute(aws, name), *_network(aws, name), *_identities(aws, name), *_logs(aws, name)]


def _has_tag(tags: Sequence[Item], name: str) -> bool:
    return any((each["Key"], each["Value"]) == (TAG, name) for each in tags)


def _described(client: Any, operation: str, path: str, name: str) -> list[Item]:
    """The tag is checked here too, so that nothing rests on how a service reads a filter."""
    filters = {"Filter" if operation == "describe_nat_gateways" else "Filters": [_filter(name)]}
    if client.can_paginate(operation):
        items = client.get_paginator(operation).paginate(**filters).search(path)
    else:
        items = getattr(client, operation)(**filters)[path]
    return [each for each in items if each and _has_tag(each.get("Tags", ()), name)]


def _filter(name: str) -> Item:
    return {"Name": f"tag:{TAG}", "Values": [name]}


def _compute(aws: Aws, name: str) -> Iterator[Resource]:
    for group in _described(aws.autoscaling, "describe_auto_scaling_groups", "AutoScalingGroups", name):
        id = group["AutoScalingGroupName"]
        delete = partial(aws.autoscaling.delete_auto_scaling_group, AutoScalingGroupName=id, ForceDelete=True)
        yield Resource("Auto Scaling group", id, None if group.get("Status") else delete)
    for instance in _described(aws.ec2, "describe_instances", "Reservations[].Instances[]", name):
        if instance["State"]["Name"] != "terminated":
            yield Resource("instance", instance["InstanceId"], None)
    for volume in _described(aws.ec2, "describe_volumes", "Volumes", name):
        if volume["State"] != "deleted":
            yield Resource("volume", volume["VolumeId"], None)
    for template in _described(aws.ec2, "describe_launch_templates", "LaunchTemplates", name):
        id = template["LaunchTemplateId"]
        yield Resource("launch template", id, partial(aws.ec2.delete_launch_template, LaunchTemplateId=id))
    reply = if_present(lambda: aws.eks.describe_cluster(name=name))
    if reply and reply["cluster"].get("tags", {}).get(TAG) == name:
        leaving = reply["cluster"]["status"] == "DELETING"
        yield Resource("EKS cluster", name, None if leaving else partial(aws.eks.delete_cluster, name=name))


def _network(aws: Aws, name: str) -> Iterator[Resource]:
    ec2 = aws.ec2
    for nat in _described(ec2, "describe_nat_gateways", "NatGateways", name):
        if nat["State"] not in ("deleted", "failed"):
            delete = partial(ec2.delete_nat_gateway, NatGatewayId=nat["NatGatewayId"])
            yield Resource("NAT gateway", nat["NatGatewayId"], None if nat["State"] == "deleting" else delete)
    for address in _described(ec2, "describe_addresses", "Addresses", name):
        id = address["AllocationId"]
        yield Resource("Elastic IP", id, partial(ec2.release_address, AllocationId=id))
    for gateway in _described(ec2, "describe_internet_gateways", "InternetGateways", name):
        yield Resource("internet gateway", gateway["InternetGatewayId"], partial(_delete_gateway, aws, gateway))
    for subnet in _described(ec2, "describe_subnets", "Subnets", name):
        yield Resource("subnet", subnet["SubnetId"], partial(ec2.delete_subnet, SubnetId=subnet["SubnetId"]))
    for table in _described(ec2, "describe_route_tables", "RouteTables", name):
        id = table["RouteTableId"]
        yield Resource("route table", id, partial(ec2.delete_route_table, RouteTableId=id))
    for vpc in _described(ec2, "describe_vpcs", "Vpcs", name):
        yield Resource("VPC", vpc["VpcId"], partial(ec2.delete_vpc, VpcId=vpc["VpcId"]))


def _delete_gateway(aws: Aws, gateway: Item) -> None:
    for each in gateway.get("Attachments", ()):
        aws.ec2.detach_internet_gateway(InternetGatewayId=gateway["InternetGatewayId"], VpcId=each["VpcId"])
    aws.ec2.delete_internet_gateway(InternetGatewayId=gateway["InternetGatewayId"])


def _identities(aws: Aws, name: str) -> Iterator[Resource]:
    """IAM lists no tags, so the names say which to ask about."""
    iam = aws.iam
    for page in iam.get_paginator("list_instance_profiles").paginate():
        for profile in page["InstanceProfiles"]:
            id = profile["InstanceProfileName"]
            if id.startswith(name) and _has_tag(_profile_tags(aws, id), name):
                yield Resource("instance profile", id, partial(_delete_profile, aws, profile))
    for id in iam.get_paginator("list_roles").paginate().search("Roles[].RoleName"):
        if id.startswith(name) and _has_tag(_role_tags(aws, id), name):
            yield Resource("IAM role", id, partial(_delete_role, aws, id))


def _logs(aws: Aws, name: str) -> Iterator[Resource]:
    logs = aws.client("logs")
    for group in logs.describe_log_groups(logGroupNamePrefix=f"/aws/eks/{name}/")["logGroups"]:
        id, arn = group["logGroupName"], group["arn"].removesuffix(":*")
        reply = if_present(partial(logs.list_tags_for_resource, resourceArn=arn))
        if reply and reply.get("tags", {}).get(TAG) == name:
            yield Resource("log group", id, partial(logs.delete_log_group, logGroupName=id))


def _profile_tags(aws: Aws, name: str) -> Sequence[Item]:
    try:
        return aws.iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"].get("Tags", ())
    except aws.iam.exceptions.NoSuchEntityException:
        return ()


def _role_tags(aws: Aws, name: str) -> Sequence[Item]:
    try:
        return aws.iam.get_role(RoleName=name)["Role"].get("Tags", ())
    except aws.iam.exceptions.NoSuchEntityException:
        return ()


def _delete_profile(aws: Aws, profile: Item) -> None:
    name = profile["InstanceProfileName"]
    for role in profile["Roles"]:
        aws.iam.remove_role_from_instance_profile(InstanceProfileName=name, RoleName=role["RoleName"])
    aws.iam.delete_instance_profile(InstanceProfileName=name)


def _delete_role(aws: Aws, name: str) -> None:
    for policy in aws.iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"]:
        aws.iam.detach_role_policy(RoleName=name, PolicyArn=policy["PolicyArn"])
    for inline in aws.iam.list_role_policies(RoleName=name)["PolicyNames"]:
        aws.iam.delete_role_policy(RoleName=name, PolicyName=inline)
    aws.iam.delete_role(RoleName=name)
