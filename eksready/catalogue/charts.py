"""The Helm charts and Kubernetes API groups that show well-known software to be installed."""

import re

_CHARTS = {
    "karpenter": "karpenter",
    "aws-load-balancer-controller": "aws-load-balancer-controller",
    "cert-manager": "cert-manager",
    "cluster-autoscaler": "cluster-autoscaler",
    "cilium": "cilium",
    "calico": "calico",
    "aws-calico": "calico",
    "tigera-operator": "calico",
    "aws-vpc-cni": "vpc-cni",
    "eks-pod-identity-agent": "eks-pod-identity-agent",
    "aws-ebs-csi-driver": "aws-ebs-csi-driver",
    "aws-efs-csi-driver": "aws-efs-csi-driver",
    "aws-fsx-csi-driver": "aws-fsx-csi-driver",
    "metrics-server": "metrics-server",
    "aws-mountpoint-s3-csi-driver": "aws-mountpoint-s3-csi-driver",
}
_OTHER_CHARTS = frozenset(
    (
        "aws-cloudwatch-metrics",
        "aws-for-fluent-bit",
        "aws-node-termination-handler",
        "external-dns",
        "external-secrets",
        "fluent-bit",
        "grafana",
        "ingress-nginx",
        "karpenter-crd",
        "keda",
        "kube-prometheus-stack",
        "kube-state-metrics",
        "nvidia-device-plugin",
        "prometheus",
        "reloader",
        "secrets-store-csi-driver",
        "velero",
    )
)
_API_GROUPS = {
    "karpenter.sh": "karpenter",
    "karpenter.k8s.aws": "karpenter",
    "cert-manager.io": "cert-manager",
    "cilium.io": "cilium",
    "operator.tigera.io": "calico",
    "projectcalico.org": "calico",
    "crd.projectcalico.org": "calico",
}
_VERSION = re.compile(r"(-v?\d+\.\d+\.\d+.*\.tgz|\.tgz|[:@].*)$")


def installed_by_chart(chart: str) -> str:
    """The software, or "" for any other chart. ``chart`` is a name, a path or a URL, as Helm takes it."""
    return _CHARTS.get(name_of(chart), "")


def name_of(chart: str) -> str:
    return _VERSION.sub("", chart.partition("?")[0].rstrip("/").rpartition("/")[2])


def is_self_contained(chart: str) -> bool:
    """Whether it is known to install only what its name says. Any other may bring a CNI or a node pool."""
    return name_of(chart) in _CHARTS or name_of(chart) in _OTHER_CHARTS


def served_by(api_version: str) -> str:
    """The software without which objects of this ``apiVersion`` do nothing, or "" if it is none of these."""
    return _API_GROUPS.get(api_version.partition("/")[0], "")
