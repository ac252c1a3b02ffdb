"""A node group's image, and what has to fit it: the version, the release, the instance types and the root volume."""

from moto.ec2.models.instance_types import INSTANCE_TYPES

from eksready_sandbox.aws.images import IMAGES
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import invalid_parameter, invalid_request
from eksready_sandbox.eks.versions import (
    KUBERNETES_VERSIONS,
    LAST_MINOR_WITH_AL2,
    MOST_MINORS_BEHIND,
    minor,
    release_version,
)
from eksready_sandbox.json_types import Json, dig

_AMAZON_LINUX_GIB = 20


def check_choice(call: Call, data: Json) -> None:
    """A new group's image is chosen by the request or by the template, not by both."""
    if not data.get("ImageId"):
        if call.get("amiType") == "CUSTOM" and not call.get("launchTemplate"):
            raise invalid_parameter("Launch template details can't be null for Custom ami type node group")
        if call.get("amiType") == "CUSTOM":
            raise invalid_parameter("The launch template must specify an image id when the AMI type is CUSTOM.")
        return
    if call.get("amiType", "CUSTOM") != "CUSTOM":
        raise invalid_parameter(
            "You cannot specify an AMI Type other than CUSTOM, when specifying an image id in your launch template."
        )
    for field, name in (("version", "kubernetes version"), ("releaseVersion", "release version")):
        if call.get(field):
            raise invalid_parameter(
                f"You cannot specify a {name} to use when specifying an image id to use within the launch template."
            )


def check_change(call: Call, data: Json, *, custom_image: bool) -> None:
    """A group stays on EKS's images, or on the template's."""
    if not custom_image:
        if data.get("ImageId"):
            raise invalid_parameter(
                "You cannot specify an image id within the launch template, since your nodegroup is configured to use "
                "an EKS optimized AMI."
            )
        return
    if not data.get("ImageId"):
        raise invalid_parameter("The launch template must specify an image id, since your nodegroup uses a custom AMI.")
    for field, name in (("version", "kubernetesVersion"), ("releaseVersion", "releaseVersion")):
        if call.get(field):
            raise invalid_parameter(f"You cannot specify the field {name} when using custom AMIs.")


def check_fit(call: Call, group: Json, data: Json) -> None:
    """`group` is the document that the group would have, and `data` is its template's."""
    if group["amiType"] != "CUSTOM":
        _check_version(group, call.cluster.version)
    if group["amiType"].startswith("AL2") and not is_release_of(group["releaseVersion"], group["version"]):
        raise invalid_parameter(
            f"Requested Nodegroup release version {group['releaseVersion']} is invalid. "
            f"Allowed release version is {release_version(group['version'])}"
        )
    _check_instance_types(call, group["amiType"], group.get("instanceTypes") or [data.get("InstanceType", "t3.medium")])
    image = IMAGES.get(data.get("ImageId", ""))
    if group["amiType"].startswith("AL2") or (image and not image.is_bottlerocket):
        _check_root_volume(group, data)


def is_release_of(release: str, version: str) -> bool:
    """Whether a release of Amazon Linux, such as 1.34.1-20251029, is for that version of Kubernetes."""
    return release.startswith(f"{version}.")


def _check_version(group: Json, cluster_version: str) -> None:
    # The API reference allows only the cluster's own version. This is how EKS is reported to answer.
    supported = [f"1.{minor(cluster_version) - behind}" for behind in range(MOST_MINORS_BEHIND + 1)]
    supported = [each for each in supported if each in KUBERNETES_VERSIONS]
    if group["version"] not in supported:
        raise invalid_parameter(
            f"Cluster Kubernetes version {cluster_version} supports the following Nodegroup Kubernetes versions: "
            f"[{', '.join(supported)}]"
        )
    if group["amiType"].startswith("AL2_") and minor(group["version"]) > LAST_MINOR_WITH_AL2:
        raise invalid_parameter(
            f"AMI Type {group['amiType']} is only supported for kubernetes versions 1.32 or earlier"
        )


def _check_instance_types(call: Call, ami_type: str, names: list[str]) -> None:
    # moto lacks some old types that EC2's model names, and the model can lack the newest.
    named = call.world.account.client("ec2", call.region).meta.service_model.shape_for("InstanceType").enum
    if missing := [name for name in names if name not in INSTANCE_TYPES and name not in named]:
        raise invalid_parameter(f"The following supplied instance types do not exist: [{', '.join(missing)}]")
    architecture = "arm64" if "ARM" in ami_type else "x86_64"
    unfit = [
        name
        for name in names
        if name in INSTANCE_TYPES
        and architecture not in INSTANCE_TYPES[name]["ProcessorInfo"]["SupportedArchitectures"]
    ]
    if unfit and ami_type != "CUSTOM":
        raise invalid_parameter(f"[{', '.join(unfit)}] is not a valid instance type for requested amiType {ami_type}")


def _check_root_volume(group: Json, data: Json) -> None:
    roots = [each for each in data.get("BlockDeviceMappings", []) if each.get("DeviceName") == "/dev/xvda"]
    for size in (group.get("diskSize"), *(dig(each, "Ebs", "VolumeSize") for each in roots)):
        if size and size < _AMAZON_LINUX_GIB:
            raise invalid_request(
                f"Volume of size {size}GB is smaller than snapshot of the image, expect size>= {_AMAZON_LINUX_GIB}GB"
            )
