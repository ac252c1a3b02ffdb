"""What a node group's launch template may not hold, and what a request may not give beside one."""

from eksready_sandbox.eks.errors import invalid_parameter, invalid_request
from eksready_sandbox.json_types import Json, dig

_MOST_INSTANCE_TYPES = 20


def check_reference(wanted: Json) -> None:
    """A request names its template in one way."""
    if wanted.get("id") and wanted.get("name"):
        raise invalid_parameter("Either provide launch template ID or launch template name in the request.")
    if not wanted.get("id") and not wanted.get("name"):
        raise invalid_parameter(
            "Either a launch template ID or a launch template name must be specified in the request."
        )


def check(group: Json, data: Json) -> None:
    """Judge a template's data, beside the CreateNodegroup request or the group that is to use it."""
    if "diskSize" in group:
        raise invalid_parameter("Disk size must be specified within the launch template.")
    if group.get("remoteAccess"):
        raise invalid_parameter("Remote access configuration cannot be specified with a launch template.")
    if data.get("InstanceType") and group.get("instanceTypes"):
        raise invalid_request("Cannot specify instance types in launch template and API request")
    if len(group.get("instanceTypes", [])) > _MOST_INSTANCE_TYPES:
        raise invalid_parameter(f"A node group can have at most {_MOST_INSTANCE_TYPES} instance types.")
    interfaces = data.get("NetworkInterfaces", [])
    if any(each.get("SubnetId") for each in interfaces):
        raise invalid_parameter(
            "You must not specify a subnet in your launch template. All subnets must be specified in the API."
        )
    if data.get("SecurityGroupIds") and any(each.get("Groups") for each in interfaces):
        raise invalid_request(
            "Network interfaces and an instance-level security groups may not be specified on the same request"
        )
    for subject, is_set in (
        ("An instance profile is", any(data.get("IamInstanceProfile", {}).values())),
        ("Instance market options are", dig(data, "InstanceMarketOptions", "MarketType") == "spot"),
        ("Hibernation is", dig(data, "HibernationOptions", "Configured")),
        ("A shutdown behavior is", data.get("InstanceInitiatedShutdownBehavior")),
    ):
        if is_set:
            raise invalid_parameter(f"{subject} not supported with the launch template.")
