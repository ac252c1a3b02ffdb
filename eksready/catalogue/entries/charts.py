"""The Helm charts whose pods are known before they exist, from each chart's default values."""

from dataclasses import replace

from eksready.catalogue.chart_traits import NAME_LABEL, ChartTraits, Required
from eksready.catalogue.entries.defaults import CRITICAL, LINUX_SELECTOR
from eksready.catalogue.stored_data import StoredData
from eksready.catalogue.traits import Port, WorkloadTraits
from eksready.model.installations import JOB
from eksready.model.scheduling import Requirement

LOAD_BALANCER_CONTROLLER = "aws-load-balancer-controller"
CONTROLLERS = ("karpenter", "cluster-autoscaler", LOAD_BALANCER_CONTROLLER)
"""The charts whose pods do nothing without AWS."""

_REFUSED = "the chart refuses to render without it"
_CERT_MANAGER = WorkloadTraits(
    "cert-manager", labels={NAME_LABEL: "cert-manager"}, node_selector=LINUX_SELECTOR, replicas_key="replicaCount"
)


def _part(name: str) -> WorkloadTraits:
    return replace(_CERT_MANAGER, name=f"cert-manager-{name}", labels={NAME_LABEL: name}, prefix=(name,))


ENTRIES = (
    ChartTraits(
        "karpenter",
        workloads=(
            WorkloadTraits(
                "karpenter",
                replicas=2,
                replicas_key="replicas",
                labels={NAME_LABEL: "karpenter"},
                labels_complete=True,
                tolerations=(CRITICAL,),
                node_selector=LINUX_SELECTOR,
                affinity=(Requirement("karpenter.sh/nodepool", "DoesNotExist"),),
                resources_path=("controller", "resources"),
            ),
        ),
        service_account="karpenter",
        actions=("ec2:DescribeInstanceTypes", "ec2:CreateFleet", "ec2:CreateLaunchTemplate"),
        useless_without_identity=True,
        has_service=True,
        stored_data=StoredData.NONE,
        cluster_name=Required(
            (("settings", "clusterName"), ("settings", "aws", "clusterName"), ("clusterName",)),
            "the chart refuses to render without it, or before 1.5.0 its pods exit",
            stops_helm=True,
            variable=(("controller", "env"), "CLUSTER_NAME", "1.5.0"),
        ),
        key_paths=(("controller", "envFrom"),),
        registry="public.ecr.aws",
        image_paths=(("controller", "image", "repository"),),
        least_versions={
            "1.29": "0.34.0",
            "1.30": "0.37.0",
            "1.31": "1.0.5",
            "1.32": "1.2.0",
            "1.33": "1.5.0",
            "1.34": "1.6.0",
            "1.35": "1.9.0",
            "1.36": "1.13.0",
        },
        first_version="0.16.0",
    ),
    ChartTraits(
        LOAD_BALANCER_CONTROLLER,
        workloads=(
            WorkloadTraits(
                LOAD_BALANCER_CONTROLLER,
                replicas=2,
                replicas_key="replicaCount",
                labels={NAME_LABEL: LOAD_BALANCER_CONTROLLER},
                labels_complete=True,
                ports=(Port(9443, key="webhookBindPort"),),
            ),
        ),
        service_account=LOAD_BALANCER_CONTROLLER,
        # AWS also publishes a policy for a controller that only registers targets, and that allows these too.
        actions=("elasticloadbalancing:DescribeTargetGroups", "elasticloadbalancing:RegisterTargets"),
        stored_data=StoredData.NONE,
        cluster_name=Required((("clusterName",),), _REFUSED, True),
        region_paths=(("region",), ("env", "AWS_REGION"), ("env", "AWS_DEFAULT_REGION")),
        vpc_paths=(("vpcId",), ("vpcTags",), ("env", "NODENAME")),
        vpc_settings=("--aws-vpc-id", "--aws-vpc-tags", "NODENAME"),
        key_paths=(("envFrom",), ("envSecretName",)),
        registry="public.ecr.aws",
        image_paths=(("image", "repository"),),
        first_version="1.0.0",
    ),
    ChartTraits(
        "cert-manager",
        namespace="cert-manager",
        workloads=(
            _CERT_MANAGER,
            replace(_part("webhook"), ports=(Port(10250, key="securePort"),)),
            replace(_part("cainjector"), switch=("cainjector", "enabled")),
            replace(
                _part("startupapicheck"),
                kind=JOB,
                switch=("startupapicheck", "enabled"),
                always_there=False,
                replicas_key="",
            ),
        ),
        service_account="cert-manager",
        has_service=True,
        stored_data=StoredData.CERTIFICATES,
        namespace_path=("namespace",),
        selector_path=("global", "nodeSelector"),
        crds=Required((("crds", "enabled"), ("installCRDs",)), "the chart installs none of the CRDs that it needs"),
        registry="quay.io",
        image_paths=(("imageRegistry",), ("image", "registry"), ("image", "repository")),
        least_versions={"1.36": "1.21.0"},
        first_version="0.5.0",
    ),
    ChartTraits(
        "cluster-autoscaler",
        base_name="aws-cluster-autoscaler",
        always_prefixed=True,
        workloads=(
            WorkloadTraits(
                "aws-cluster-autoscaler", replicas_key="replicaCount", labels={NAME_LABEL: "aws-cluster-autoscaler"}
            ),
        ),
        service_account="aws-cluster-autoscaler",
        account_path=("rbac", "serviceAccount"),
        actions=("autoscaling:DescribeAutoScalingGroups", "autoscaling:SetDesiredCapacity"),
        useless_without_identity=True,
        has_service=True,
        stored_data=StoredData.NONE,
        cluster_name=Required(
            (
                ("autoDiscovery", "clusterName"),
                ("autoDiscovery", "namespace"),
                ("autoDiscovery", "labels"),
                ("autoscalingGroups",),
            ),
            "the chart makes no Deployment, and Helm reports success",
        ),
        key_paths=(("awsAccessKeyID",), ("envFromSecret",), ("envFromConfigMap",), ("secretKeyRefNameOverride",)),
        registry="registry.k8s.io",
        image_paths=(("image", "repository"),),
        first_version="1.0.0",
    ),
)

_WITH_A_SERVICE = (
    *("argo-cd", "external-dns", "external-secrets", "grafana", "istiod", "keda"),
    *("kube-prometheus-stack", "kube-state-metrics", "prometheus"),
)

OUTLINES = (
    ChartTraits("karpenter-crd", namespace="", has_pods=False, stored_data=StoredData.NODE_POOLS),
    ChartTraits("eksready-objects", namespace="", has_pods=False),  # The constructs' own, for node pools and CRDs.
    ChartTraits(
        "ingress-nginx",
        namespace="",
        has_service=True,
        other_ports=(
            Port(8443, key="controller.admissionWebhooks.port", switch="controller.admissionWebhooks.enabled"),
        ),
    ),
    ChartTraits("metrics-server", namespace="", has_service=True, other_ports=(Port(10250, "api", "containerPort"),)),
    *(ChartTraits(name, namespace="", has_service=True) for name in _WITH_A_SERVICE),
)
"""Charts of which a fact or two is known, and not their pods."""
