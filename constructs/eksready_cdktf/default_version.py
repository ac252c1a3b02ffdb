"""EKS's default version of an add-on or an image, read again only when the cluster's version changes."""

from eksready_cdktf import terraform
from eksready_cdktf.binding import Construct, TerraformResource, data_aws_eks_addon_version, data_aws_ssm_parameter


def kept(scope: Construct, addon: str, kubernetes: str) -> TerraformResource:
    """A ``terraform_data`` whose ``input`` is the version. Unlike its ``output``, that is known in a plan."""
    default = data_aws_eks_addon_version.DataAwsEksAddonVersion(
        scope, "default-version", addon_name=addon, kubernetes_version=kubernetes
    )
    return _until_changed(scope, "version", default.version, kubernetes)


def kept_image(scope: Construct, id: str, parameter: str) -> str:
    """The ID of the AMI that a public SSM parameter had when it was first named."""
    newest = data_aws_ssm_parameter.DataAwsSsmParameter(scope, f"newest-{id}", name=parameter)
    return _until_changed(scope, id, newest.insecure_value, parameter).get_string_attribute("input")


def _until_changed(scope: Construct, id: str, value: str, trigger: str) -> TerraformResource:
    holder = terraform.data_node(scope, id)
    holder.add_override("input", value)
    holder.add_override("triggers_replace", trigger)
    # Created first, so that an upgrade which is refused leaves the old one in the state.
    holder.add_override("lifecycle", {"ignore_changes": ["input"], "create_before_destroy": True})
    return holder
