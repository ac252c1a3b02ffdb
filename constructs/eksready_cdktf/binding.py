"""The names that the constructs take from CDKTF or CDK Terrain, and from its AWS binding.

At run time each is a stand-in for that of the stack's library, and nothing is loaded until it is used.
"""

import atexit
import gc
import importlib
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from eksready.garbage import loading_modules
from eksready_cdktf import lazy_package, libraries, stand_ins
from eksready_cdktf.stand_ins import implements

libraries.require_one()
# CDKTF's binding would import all of its 2,200 submodules, which takes several times as long as a synth.
lazy_package.install(libraries.CDKTF.aws)
# A library's many classes are no garbage, yet looking through them slows a synth: on import, after it, and on exit.
atexit.register(gc.freeze)

with loading_modules(), ThreadPoolExecutor(1) as meanwhile:
    import jsii  # noqa: F401

    # These load while Python would only wait for Node.js to start. An error comes again where they are used.
    for name in ("eksready.rules", "eksready.sources.terraform.stack_expressions"):
        meanwhile.submit(importlib.import_module, name)
    with lazy_package.in_node():
        from constructs import Construct, IConstruct, IValidation

if TYPE_CHECKING:
    # mypy keeps the first meaning of a name, and a star takes none from a package that is missing or skipped. So the
    # types are CDK Terrain's where it is installed, and otherwise CDKTF's.
    from cdktn import *  # noqa: F403
    from cdktn_provider_aws import *  # noqa: F403

    # isort: split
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
        TerraformVariable,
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
    "TerraformVariable",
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
    "implements",
    "internet_gateway",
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

for name in {*__all__} - globals().keys():
    globals()[name] = stand_ins.for_class(name) if name[0].isupper() else stand_ins.ModuleStandIn(name)
