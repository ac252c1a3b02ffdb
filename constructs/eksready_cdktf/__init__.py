"""Constructs for Amazon EKS clusters whose add-ons come up the first time, on CDKTF or CDK Terrain.

The names exported here are the public interface. The modules beneath them are internal.
"""

# First, since it loads the core while Node.js starts.
from eksready_cdktf import binding as _binding  # noqa: F401

# isort: split
from eksready.model.timeouts import Timeouts
from eksready_cdktf.addon import Addon
from eksready_cdktf.aspect import GuardAddons
from eksready_cdktf.cluster import Cluster
from eksready_cdktf.cluster_base import ClusterBase
from eksready_cdktf.controller_charts import ChartOptions
from eksready_cdktf.description import AddonDeployment
from eksready_cdktf.fargate import FargateProfile
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.karpenter import Karpenter
from eksready_cdktf.kubernetes_access import KubernetesAccess
from eksready_cdktf.load_balancer_controller import LoadBalancerController
from eksready_cdktf.node_group import NodeGroup
from eksready_cdktf.node_pool import NodePool
from eksready_cdktf.node_pool_options import NodePoolOptions
from eksready_cdktf.nodes import NodeOptions
from eksready_cdktf.provider_version import set_aws_provider_version
from eksready_cdktf.self_managed import SelfManagedGroup
from eksready_cdktf.service_account import ServiceAccountRole
from eksready_cdktf.settings import Endpoint
from eksready_cdktf.taint import Taint
from eksready_cdktf.vpc import ExistingVpc, Vpc

__all__ = [
    "Addon",
    "AddonDeployment",
    "ChartOptions",
    "Cluster",
    "ClusterBase",
    "Endpoint",
    "ExistingVpc",
    "FargateProfile",
    "GuardAddons",
    "HelmRelease",
    "Karpenter",
    "KubernetesAccess",
    "LoadBalancerController",
    "NodeGroup",
    "NodeOptions",
    "NodePool",
    "NodePoolOptions",
    "SelfManagedGroup",
    "ServiceAccountRole",
    "Taint",
    "Timeouts",
    "Vpc",
    "set_aws_provider_version",
]
