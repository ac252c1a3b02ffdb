"""The one module that imports CDKTF and its AWS binding. CDKTF is archived, and a move to its fork starts here."""

from eksready_cdktf import lazy_package

# The binding would import all of its 2,200 submodules, which takes several times as long as a synth.
lazy_package.install("cdktf_cdktf_provider_aws")

try:
    import jsii
    from cdktf import (
        Annotations,
        Aspects,
        Fn,
        IAspect,
        TerraformDataSource,
        TerraformLocal,
        TerraformResource,
        TerraformResourceLifecycle,
        TerraformStack,
        Token,
    )
    from cdktf_cdktf_provider_aws import (
        autoscaling_group,
        data_aws_availability_zones,
        data_aws_eks_cluster,
        data_aws_partition,
        eip,
        eks_access_entry,
        eks_access_policy_association,
        eks_addon,
        eks_cluster,
        eks_fargate_profile,
        eks_node_group,
        iam_instance_profile,
        iam_role,
        iam_role_policy_attachment,
        internet_gateway,
        launch_template,
        nat_gateway,
        provider,
        route,
        route_table,
        route_table_association,
        subnet,
        vpc,
    )
    from constructs import Construct, IConstruct, IValidation
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: the constructs need eksready's [cdktf] extra", name=error.name) from error

__all__ = [
    "Annotations",
    "Aspects",
    "Construct",
    "Fn",
    "IAspect",
    "IConstruct",
    "IValidation",
    "TerraformDataSource",
    "TerraformLocal",
    "TerraformResource",
    "TerraformResourceLifecycle",
    "TerraformStack",
    "Token",
    "autoscaling_group",
    "data_aws_availability_zones",
    "data_aws_eks_cluster",
    "data_aws_partition",
    "eip",
    "eks_access_entry",
    "eks_access_policy_association",
    "eks_addon",
    "eks_cluster",
    "eks_fargate_profile",
    "eks_node_group",
    "iam_instance_profile",
    "iam_role",
    "iam_role_policy_attachment",
    "internet_gateway",
    "jsii",
    "launch_template",
    "nat_gateway",
    "provider",
    "route",
    "route_table",
    "route_table_association",
    "subnet",
    "vpc",
]
