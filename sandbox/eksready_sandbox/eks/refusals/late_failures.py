"""What EKS accepts at the call, and then fails for before it launches anything. Each is given as a health issue."""

import email
import tomllib

from eksready_sandbox.aws import network
from eksready_sandbox.aws.fleet import decode_user_data
from eksready_sandbox.controllers.group_health import health_issue
from eksready_sandbox.eks.call import Call
from eksready_sandbox.json_types import Json


def user_data_issue(group: Json, data: Json) -> Json | None:
    """EKS merges a template's user data with its own, unless the template names the image."""
    if not data.get("UserData"):
        return None
    if group["amiType"].startswith("AL2") and not _is_mime(data["UserData"]):
        message = "User data was not in the MIME multipart format."
    elif group["amiType"].startswith("BOTTLEROCKET") and not _is_toml(data["UserData"]):
        message = "User data was not a TOML format that could be processed."
    else:
        return None
    return health_issue("Ec2LaunchTemplateInvalidConfiguration", message, [group["launchTemplate"]["id"]])


def subnet_issue(call: Call, subnets: list[Json], data: Json) -> Json | None:
    """A public subnet must give instances a public address, unless the template decides that."""
    if any("AssociatePublicIpAddress" in each for each in data.get("NetworkInterfaces", [])):
        return None
    unfit = [
        each["SubnetId"]
        for each in subnets
        if not each["MapPublicIpOnLaunch"] and network.is_public(call.world.account, call.region, each)
    ]
    if not unfit:
        return None
    message = (
        f"One or more Amazon EC2 Subnets of [{', '.join(unfit)}] for node group {call['nodegroupName']} does not "
        "automatically assign public IP addresses to instances launched into it. If you want your instances to be "
        "assigned a public IP address, then you need to enable auto-assign public IP address for the subnet."
    )
    return health_issue("Ec2SubnetInvalidConfiguration", message, unfit)


def _is_mime(user_data: str) -> bool:
    try:
        return email.message_from_string(decode_user_data(user_data).lstrip()).get_content_maintype() == "multipart"
    except ValueError:
        return False


def _is_toml(user_data: str) -> bool:
    try:
        tomllib.loads(decode_user_data(user_data))
    except ValueError:
        return False
    return True
