"""EKS's default version of an add-on, read again only when the cluster's version changes."""

from eksready_cdktf import terraform
from eksready_cdktf.binding import Construct, TerraformResource, data_aws_eks_addon_version


def kept(scope: Construct, addon: str, kubernetes: str) -> TerraformResource:
    """A ``terraform_data`` whose ``input`` is the version. Unlike its ``output``, that is known in a plan."""
    default = data_aws_eks_addon_version.DataAwsEksAddonVersion(
        scope, "default-version", addon_name=addon, kubernetes_version=kubernetes
    )
    holder = terraform.data_node(scope, "version")
    holder.add_override("input", default.version)
    holder.add_override("triggers_replace", kubernetes)
    # Created first, so that an upgrade which is refused leaves the old one in the state.
    holder.add_override("lifecycle", {"ignore_changes": ["input"], "create_before_destroy": True})
    return holder
