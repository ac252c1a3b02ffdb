"""A group's launch template."""

from eksready_cdktf import terraform, user_data
from eksready_cdktf.binding import Construct, Fn, TerraformLocal, launch_template
from eksready_cdktf.compute import Site
from eksready_cdktf.nodes import Nodes

_LONGEST_NAME = 125
_BOTTLEROCKET_OS_GIB = 4


def disks_of(size: float, *, bottlerocket: bool) -> dict[str, float]:
    """GiB by device. Bottlerocket keeps images and pods on a second volume."""
    return {"/dev/xvda": _BOTTLEROCKET_OS_GIB, "/dev/xvdb": size} if bottlerocket else {"/dev/xvda": size}


def for_group(
    scope: Construct, name: str, site: Site, nodes: Nodes, profile_arn: str | None = None
) -> launch_template.LaunchTemplate:
    """A self-managed group gives its instance profile. EKS refuses one in a managed group's template."""
    managed = profile_arn is None
    # Resolved at each launch, so a new image release is not a change to the plan.
    newest = None if managed else f"resolve:ssm:{nodes.image.parameter(site.resource.version)}"
    image_id = nodes.image_id or newest
    text = user_data.render(site, nodes, joins=image_id is not None)
    tags = {"Name": f"{site.name}-{name}", **nodes.tags}
    disks = disks_of(nodes.disk_size, bottlerocket=nodes.image.bottlerocket)
    return launch_template.LaunchTemplate(
        scope,
        "template",
        name_prefix=terraform.name_prefix(f"{site.name}-{name}", _LONGEST_NAME),
        image_id=image_id,
        instance_type=None if managed else nodes.instance_types[0],
        iam_instance_profile=None if managed else launch_template.LaunchTemplateIamInstanceProfile(arn=profile_arn),
        # Once a template names any group, EKS no longer adds the cluster's.
        vpc_security_group_ids=[site.security_group_id, *nodes.security_group_ids],
        metadata_options=launch_template.LaunchTemplateMetadataOptions(
            http_endpoint="enabled", http_tokens="required", http_put_response_hop_limit=nodes.imds_hop_limit
        ),
        block_device_mappings=[
            launch_template.LaunchTemplateBlockDeviceMappings(
                device_name=device,
                ebs=launch_template.LaunchTemplateBlockDeviceMappingsEbs(
                    volume_type="gp3",
                    volume_size=size,
                    encrypted="true",
                    kms_key_id=nodes.disk_key,
                    delete_on_termination="true",
                ),
            )
            for device, size in disks.items()
        ],
        tag_specifications=[
            launch_template.LaunchTemplateTagSpecifications(resource_type=kind, tags=tags)
            for kind in ("instance", "volume")
        ],
        user_data=Fn.base64encode(TerraformLocal(scope, "user-data", text).as_string) if text else None,
        tags=dict(nodes.tags) or None,
    )
