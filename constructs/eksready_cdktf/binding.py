"""The one module that imports CDKTF and its AWS binding. CDKTF is archived, and a move to its fork starts here."""

import atexit
import gc
import importlib
from concurrent.futures import ThreadPoolExecutor

from eksready.garbage import loading_modules
from eksready_cdktf import lazy_package

# The binding would import all of its 2,200 submodules, which takes several times as long as a synth.
lazy_package.install("cdktf_cdktf_provider_aws")
# CDKTF's many classes are no garbage, yet looking through them slows a synth: on import, after it, and on exit.
atexit.register(gc.freeze)

try:
    with loading_modules(), ThreadPoolExecutor(1) as meanwhile:
        import jsii

        # These load while Python would only wait for Node.js to start. An error comes again where they are used.
        for name in ("eksready.rules", "eksready.sources.terraform.stack_expressions"):
            meanwhile.submit(importlib.import_module, name)
        with lazy_package.in_node():
            from constructs import Construct, IConstruct, IValidation
        from cdktf import (
            Annotations,
            App,
            Aspects,
            DefaultTokenResolver,
            Fn,
            IAspect,
            IResolvable,
            IResolveContext,
            StringConcat,
            TerraformAsset,
            TerraformCount,
            TerraformDataSource,
            TerraformElement,
            TerraformLocal,
            TerraformModule,
            TerraformOutput,
            TerraformProvider,
            TerraformProviderGeneratorMetadata,
            TerraformResource,
            TerraformResourceLifecycle,
            TerraformStack,
            Token,
            Tokenization,
        )
        from cdktf_cdktf_provider_aws import (
            autoscaling_group,
            cloudwatch_event_rule,
            cloudwatch_event_target,
            cloudwatch_log_group,
            data_aws_availability_zones,
            data_aws_caller_identity,
            data_aws_cloudwatch_log_groups,
            data_aws_eks_addon_version,
            data_aws_eks_cluster,
            data_aws_eks_clusters,
            data_aws_eks_node_groups,
            data_aws_iam_openid_connect_provider,
            data_aws_instances,
            data_aws_partition,
            data_aws_region,
            data_aws_ssm_parameter,
            ec2_tag,
            egress_only_internet_gateway,
            eip,
            eks_access_entry,
            eks_access_policy_association,
            eks_addon,
            eks_cluster,
            eks_fargate_profile,
            eks_node_group,
            eks_pod_identity_association,
            iam_instance_profile,
            iam_openid_connect_provider,
            iam_role,
            iam_role_policy,
            iam_role_policy_attachment,
            internet_gateway,
            kms_key,
            launch_template,
            nat_gateway,
            provider,
            route,
            route_table,
            route_table_association,
            security_group,
            sqs_queue,
            sqs_queue_policy,
            subnet,
            vpc,
            vpc_endpoint,
            vpc_security_group_ingress_rule,
        )

except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"{error}. The constructs need an extra: run `pip install '.[cdktf]'` in a checkout of eksready.",
        name=error.name,
    ) from error

__all__ = [
    "Annotations",
    "App",
    "Aspects",
    "Construct",
    "DefaultTokenResolver",
    "Fn",
    "IAspect",
    "IConstruct",
    "IResolvable",
    "IResolveContext",
    "IValidation",
    "StringConcat",
    "TerraformAsset",
    "TerraformCount",
    "TerraformDataSource",
    "TerraformElement",
    "TerraformLocal",
    "TerraformModule",
    "TerraformOutput",
    "TerraformProvider",
    "TerraformProviderGeneratorMetadata",
    "TerraformResource",
    "TerraformResourceLifecycle",
    "TerraformStack",
    "Token",
    "Tokenization",
    "autoscaling_group",
    "cloudwatch_event_rule",
    "cloudwatch_event_target",
    "cloudwatch_log_group",
    "data_aws_availability_zones",
    "data_aws_caller_identity",
    "data_aws_cloudwatch_log_groups",
    "data_aws_eks_addon_version",
    "data_aws_eks_cluster",
    "data_aws_eks_clusters",
    "data_aws_eks_node_groups",
    "data_aws_iam_openid_connect_provider",
    "data_aws_instances",
    "data_aws_partition",
    "data_aws_region",
    "data_aws_ssm_parameter",
    "ec2_tag",
    "egress_only_internet_gateway",
    "eip",
    "eks_access_entry",
    "eks_access_policy_association",
    "eks_addon",
    "eks_cluster",
    "eks_fargate_profile",
    "eks_node_group",
    "eks_pod_identity_association",
    "iam_instance_profile",
    "iam_openid_connect_provider",
    "iam_role",
    "iam_role_policy",
    "iam_role_policy_attachment",
    "internet_gateway",
    "jsii",
    "kms_key",
    "launch_template",
    "nat_gateway",
    "provider",
    "route",
    "route_table",
    "route_table_association",
    "security_group",
    "sqs_queue",
    "sqs_queue_policy",
    "subnet",
    "vpc",
    "vpc_endpoint",
    "vpc_security_group_ingress_rule",
]
