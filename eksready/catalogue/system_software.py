"""The software that gives a cluster its network and its nodes, and how to recognise it whoever installed it."""

from collections.abc import Mapping
from enum import StrEnum

from eksready.model.installations import DAEMON_SET, DEPLOYMENT

KARPENTER = "karpenter"
CLUSTER_AUTOSCALER = "cluster-autoscaler"


class Service(StrEnum):
    """What every pod counts on. Each value is the name of the EKS add-on that supplies it."""

    CNI = "vpc-cni"
    PROXY = "kube-proxy"
    DNS = "coredns"


_BOTH = (Service.CNI, Service.PROXY)
SUPPLIES: dict[str, tuple[Service, ...]] = {
    **{service.value: (service,) for service in Service},
    **dict.fromkeys(("cilium", "calico", "antrea", "kube-router", "kube-ovn"), _BOTH),
    **dict.fromkeys(("flannel", "weave-net"), (Service.CNI,)),
}
"""What each piece of software can supply. Whether a CNI is set to replace kube-proxy is not read."""

CNIS = frozenset(name for name, services in SUPPLIES.items() if Service.CNI in services)

CUSTOM_NETWORKING, POD_ENI = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "ENABLE_POD_ENI"
"""The variables with which the VPC CNI gives pods subnets, or security groups, other than their node's."""

CNI_FOLDERS = ("/etc/cni/net.d", "/opt/cni/bin")
"""Where on a node a CNI plugin is installed."""

CALICO_OVER_VPC_CNI = {"name": "FELIX_INTERFACEPREFIX", "value": "eni"}
"""The environment variable with which Calico only enforces network policies."""

BY_HAND = ("kubectl", "k9s")
"""How the names start of the field managers that a person works through."""

_DAEMON_SETS = {
    "aws-node": "vpc-cni",
    "aws-vpc-cni": "vpc-cni",
    "kube-proxy": "kube-proxy",
    "cilium": "cilium",
    "calico-node": "calico",
    "antrea-agent": "antrea",
    "kube-router": "kube-router",
    "kube-ovn-cni": "kube-ovn",
    "kube-flannel-ds": "flannel",
    "weave-net": "weave-net",
}
_DEPLOYMENTS = {
    KARPENTER: KARPENTER,
    CLUSTER_AUTOSCALER: CLUSTER_AUTOSCALER,
    "aws-cluster-autoscaler": CLUSTER_AUTOSCALER,
}


def recognise(kind: str, namespace: str, name: str, pod_labels: Mapping[str, str]) -> str:
    """The software that a workload runs, or "" if it is none of these."""
    # CoreDNS elsewhere may serve a zone of the user's own, and not the cluster.
    if namespace == "kube-system" and (is_usual_dns(name, pod_labels) or is_named(name, pod_labels, "coredns")):
        return Service.DNS.value
    known = {DAEMON_SET: _DAEMON_SETS, DEPLOYMENT: _DEPLOYMENTS}[kind]
    labels = (pod_labels.get("k8s-app"), pod_labels.get("app.kubernetes.io/name"))
    return next(
        (software for usual, software in known.items() if is_named(name, pod_labels, usual) or usual in labels), ""
    )


def is_usual_dns(name: str, pod_labels: Mapping[str, str]) -> bool:
    """Whether a workload in kube-system is surely the cluster's DNS. Another CoreDNS may serve something else."""
    return name == "coredns" or pod_labels.get("k8s-app") == "kube-dns"


def is_named(name: str, pod_labels: Mapping[str, str], usual: str) -> bool:
    """Helm puts the release's name in front of the usual one, and labels the pods with the chart's name or its end."""
    chart = pod_labels.get("app.kubernetes.io/name", usual)
    return name == usual or (name.endswith(f"-{usual}") and f"-{usual}".endswith(f"-{chart}"))
