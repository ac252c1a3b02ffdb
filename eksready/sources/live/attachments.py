"""Where in the VPC the control plane, Fargate's pods and each group's next node have their interfaces."""

import base64
import zlib
from dataclasses import replace
from functools import partial
from ipaddress import ip_network
from typing import Literal

from eksready.clients.aws import Aws, if_allowed, side_by_side
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup, TemplateVersion
from eksready.model.node_path import PROXY_SETTING, LaunchTemplate, UserData
from eksready.model.scope import Scope, Topic
from eksready.model.topology import ApiEndpoint, Attachment, Named
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.replies import Reply

ENCODED_PART = "content-transfer-encoding: base64"

_GZIP = b"\x1f\x8b"
_LONGEST_SCRIPT = 2**22
_AMAZONS_IMAGES = ("amazon-eks-", "bottlerocket-aws-k8s-", "Windows_Server-")
_NO_VERSION = "lacks that version"
_LOST: dict[str, Literal["template", "version"]] = {
    "InvalidLaunchTemplateId.NotFound": "template",
    "InvalidLaunchTemplateId.VersionNotFound": "version",
    _NO_VERSION: "version",
}

_Images = Maybe[dict[str, bool]]
"""Those that exist, each with whether it is Amazon's own for EKS."""


def endpoint_of(cluster: Reply) -> ApiEndpoint | None:
    """From DescribeCluster's reply."""
    settings = cluster.get("resourcesVpcConfig")
    if not settings:
        return None
    groups = _cluster_group(cluster, *settings.get("securityGroupIds", ()))
    ranges = settings.get("publicAccessCidrs") or ("0.0.0.0/0",)
    return ApiEndpoint(
        Attachment(_subnets(settings.get("subnetIds")), groups),
        is_private=bool(settings.get("endpointPrivateAccess")),
        is_public=bool(settings.get("endpointPublicAccess", True)),
        public_ranges=tuple(ip_network(each, strict=False) for each in ranges),
        cluster=cluster.get("arn", "").partition("/")[2],
    )


def of_profile(cluster: Reply, profile: Reply) -> Attachment:
    return Attachment(_subnets(profile.get("subnets")), _cluster_group(cluster), public_address=False)


def of_plain_group(cluster: Reply, group: Reply) -> Attachment | None:
    """Of a managed group. None if it has a launch template, which has to be read first."""
    if group.get("launchTemplate"):
        return None
    for_ssh = (group.get("resources") or {}).get("remoteAccessSecurityGroup")
    return Attachment(_subnets(group.get("subnets")), _cluster_group(cluster, *filter(None, [for_ssh])))


def with_attachments(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    """Completes the groups that have a launch template."""
    if not scope.has(Topic.NETWORK):
        return cluster
    named = (each.status.launches_from for each in cluster.node_groups if each.status)
    wanted = tuple(dict.fromkeys(each for each in named if isinstance(each, TemplateVersion)))
    templates, images = connection.recently(wanted, partial(_read, connection.aws, wanted)) if wanted else ({}, {})

    def completed(group: NodeGroup) -> NodeGroup:
        version = group.status.launches_from if group.status else None
        if version is None:
            return group
        subnets = _subnets(known_or(group.spec.subnet_ids, ()))
        data = version if isinstance(version, Unknown) else templates[version]
        if isinstance(data, Unknown):
            lost = next((what for code, what in _LOST.items() if code in data.reason), None)
            status = replace(group.status, lost=lost) if group.status and lost else group.status
            attachment = Attachment(subnets, Named(unseen=data.reason), data, data, data)
            return replace(group, status=status, attachment=attachment)
        assert isinstance(version, TemplateVersion)
        image, primary = data.get("ImageId", ""), _primary_interface(data)
        script = decoded(data.get("UserData", ""))
        is_amazons = known_or(images, {}).get(image, False)
        attachment = Attachment(
            subnets,
            _groups(connection.description, group, data),
            public_address=primary.get("AssociatePublicIpAddress"),
            uses_proxy=script if isinstance(script, Unknown) else mentions_proxy(script),
            own_image=bool(image) and not is_amazons and not image.startswith("resolve:ssm:/aws/service/"),
        )
        keys = (each.get("Ebs", {}).get("KmsKeyId") for each in data.get("BlockDeviceMappings", ()))
        status = group.status and replace(group.status, disk_key_ids=tuple(dict.fromkeys(filter(None, keys))))
        group = replace(group, status=status)
        name = f"version {version.version} of launch template {version.id}"
        by_id = UserData.of(known_or(script, "")).names_node_by_id
        profile = data.get("IamInstanceProfile") or {}
        lost_image = images if isinstance(images, Unknown) else "" if image in images else image
        template = LaunchTemplate(
            name,
            bool(image),
            bool(data.get("UserData")),
            by_id,
            profile=profile.get("Name") or profile.get("Arn", "").rpartition("/")[2],
            lost_image=lost_image if image.startswith("ami-") else "",
            own_groups=tuple(data.get("SecurityGroupIds") or ()),
        )
        return replace(group, attachment=attachment, template=template)

    return replace(cluster, node_groups=tuple(map(completed, cluster.node_groups)))


def _read(aws: Aws, wanted: tuple[TemplateVersion, ...]) -> tuple[dict[TemplateVersion, Maybe[Reply]], _Images]:
    """Each version's data, and their images."""
    found = dict(zip(wanted, side_by_side(partial(_data, aws, each) for each in wanted), strict=True))
    named = {known_or(each, {}).get("ImageId", "") for each in found.values()}
    images = sorted(each for each in named if each.startswith("ami-"))
    return found, if_allowed(lambda: _images(aws, images)) if images else {}


def _data(aws: Aws, template: TemplateVersion) -> Maybe[Reply]:
    reply = aws.ec2.describe_launch_template_versions(LaunchTemplateId=template.id, Versions=[template.version])
    versions = reply.get("LaunchTemplateVersions", ())
    return versions[0].get("LaunchTemplateData", {}) if versions else Unknown(f"{template.id} {_NO_VERSION}")


def _images(aws: Aws, images: list[str]) -> _Images:
    found = aws.ec2.describe_images(Filters=[{"Name": "image-id", "Values": images}], IncludeDeprecated=True)["Images"]
    return {
        each["ImageId"]: each.get("ImageOwnerAlias") == "amazon" and each.get("Name", "").startswith(_AMAZONS_IMAGES)
        for each in found
        if each.get("State") != "deregistered"
    }


def _subnets(ids: tuple[str, ...] | None) -> Named:
    return Named(tuple(ids)) if ids else Named(unseen="AWS shows no subnets for it")


def _cluster_group(cluster: Reply, *others: str) -> Named:
    own = cluster.get("resourcesVpcConfig", {}).get("clusterSecurityGroupId")
    return Named((own, *others)) if own else Named(others, unseen="EKS shows no cluster security group")


def _primary_interface(template: Reply) -> Reply:
    interfaces = template.get("NetworkInterfaces") or ()
    return next((x for x in interfaces if not x.get("DeviceIndex") and not x.get("NetworkCardIndex")), {})


def _groups(cluster: Reply, group: NodeGroup, template: Reply) -> Named:
    """EKS attaches the cluster security group only if the template has none."""
    if own := template.get("SecurityGroupIds") or _primary_interface(template).get("Groups"):
        return Named(tuple(own))
    if template.get("SecurityGroups") or any(each.get("Groups") for each in template.get("NetworkInterfaces") or ()):
        return Named(unseen="its launch template gives its security groups by name, or only to another interface")
    return _cluster_group(cluster) if group.managed else Named(unseen="it gets the VPC's default security group")


def decoded(user_data: str) -> Maybe[str]:
    try:
        script = base64.b64decode(user_data)
        if script.startswith(_GZIP):
            script = zlib.decompressobj(wbits=31).decompress(script, _LONGEST_SCRIPT)
    except (ValueError, zlib.error):
        return Unknown("its user data cannot be decoded")
    return script.decode(errors="replace")


def mentions_proxy(script: str) -> Maybe[bool]:
    if PROXY_SETTING.search(script):
        return True
    is_encoded = ENCODED_PART in script.lower()
    return Unknown("a part of its user data is encoded") if is_encoded else False
