"""The VPC endpoint and the security group that GuardDuty's Runtime Monitoring adds to a VPC.

No tool's state has them, and they block the deletion of the subnets and the VPC. They serve everything in the VPC, so
they are not a cluster's, and go only with the VPC.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from eksready.clients.aws import AwsError
from eksready.commands.teardown.inventory import Inventory
from eksready.commands.teardown.ownership import Resource, tags_of
from eksready.commands.teardown.removal import Foreign, Found, Removal, Unchecked, removal
from eksready.commands.teardown.target import Target

_WHY = "GuardDuty made it, and the VPC is being deleted"


def named(target: Target) -> Iterator[Found]:
    """For a VPC that may be staying: each, with the command that deletes it."""
    if not target.vpc:
        return
    inventory = Inventory(target)

    def kept(label: str, *command: str) -> Foreign:
        words = " ".join((*command, "--region", target.region))
        return Foreign(label, f"GuardDuty made it for the whole VPC. If the VPC is to go, run `aws ec2 {words}`")

    endpoints, unchecked = _endpoints(inventory)
    yield from unchecked
    yield from (kept(_label(x), "delete-vpc-endpoints", "--vpc-endpoint-ids", x["VpcEndpointId"]) for x in endpoints)
    yield from (kept(_label(x), "delete-security-group", "--group-id", x["GroupId"]) for x in _groups(inventory))


def removals(target: Target, *, has_cluster: bool) -> Iterator[Removal | Unchecked]:
    """For a VPC that an approved plan deletes. They wait for it to empty, so that nothing runs unmonitored."""
    inventory, ec2 = Inventory(target), target.aws.ec2
    endpoints, unchecked = _endpoints(inventory)
    yield from unchecked
    groups = _groups(inventory)
    if unchecked or not (endpoints or groups):
        # Without the endpoint, the group cannot go.
        yield from (Unchecked(_label(x), "GuardDuty made it, and its endpoint could not be read") for x in groups)
        return
    busy = "something still runs in the VPC" if has_cluster or _is_in_use(inventory) else ""
    for each in endpoints:
        waits_for = "it is being deleted" if each["State"].lower() == "deleting" else busy
        yield removal(_label(each), _WHY, tags_of(each), partial(_delete, ec2, each["VpcEndpointId"]), waits_for)
    for each in groups:
        delete = partial(ec2.delete_security_group, GroupId=each["GroupId"])
        yield removal(_label(each), _WHY, tags_of(each), delete, "its endpoint goes first" if endpoints else busy)


def _endpoints(inventory: Inventory) -> tuple[list[Resource], list[Unchecked]]:
    try:
        found = inventory.endpoints
    except AwsError as error:
        if error.transient:
            raise
        return [], [Unchecked(f"GuardDuty's endpoint in {inventory.target.vpc}", str(error))]
    return [x for x in found if "guardduty-data" in x["ServiceName"] and _is_unmanaged(inventory, x)], []


def _groups(inventory: Inventory) -> list[Resource]:
    named_so = (x for x in inventory.groups if x["GroupName"].startswith("GuardDutyManagedSecurityGroup"))
    return [each for each in named_so if _is_unmanaged(inventory, each)]


def _is_unmanaged(inventory: Inventory, resource: Resource) -> bool:
    """It has GuardDuty's tag, and no one has imported it into Terraform."""
    identifier = resource.get("VpcEndpointId") or resource["GroupId"]
    return tags_of(resource).get("GuardDutyManaged") == "true" and identifier not in inventory.target.spared


def _is_in_use(inventory: Inventory) -> bool:
    """An instance shows itself. Anything else, such as a Fargate task or another cluster, has an interface."""
    of_endpoints = {each for endpoint in inventory.endpoints for each in endpoint.get("NetworkInterfaceIds") or ()}
    return bool(inventory.instances) or any(
        each["Status"] != "available" and not (each.get("Attachment") or {}).get("InstanceId")
        for each in inventory.interfaces
        if each["NetworkInterfaceId"] not in of_endpoints
    )


def _label(resource: Resource) -> str:
    if "VpcEndpointId" in resource:
        return f"VPC endpoint {resource['VpcEndpointId']}"
    return f"security group {resource['GroupId']} ({resource['GroupName']})"


def _delete(ec2: Any, endpoint: str) -> None:
    # This call reports a refusal in its reply, and raises nothing.
    for each in ec2.delete_vpc_endpoints(VpcEndpointIds=[endpoint]).get("Unsuccessful") or ():
        code, message = (each.get("Error", {}).get(key, "") for key in ("Code", "Message"))
        raise AwsError(f"DeleteVpcEndpoints: {code}: {message}", code)
