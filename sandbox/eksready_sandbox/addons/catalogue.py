"""What each add-on installs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from eksready_sandbox.json_types import Json

CRITICAL: Json = {"key": "CriticalAddonsOnly", "operator": "Exists"}
EVERYTHING: Json = {"operator": "Exists"}
BRIEFLY: Json = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
CONTROL_PLANE: Json = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
ONLY_EC2 = ("fargate", "hybrid", "auto")


@dataclass(frozen=True)
class Workload:
    """A Deployment, or a DaemonSet if it has no replicas."""

    name: str
    service_account: str
    replicas: int | None = None
    section: tuple[str, ...] = ()
    """Where its keys are in the configuration."""
    keys: tuple[str, ...] = ("tolerations", "nodeSelector", "affinity", "resources")
    """The keys in that section that reach it."""
    tolerations: tuple[Json, ...] = ()
    inherits_tolerations: bool = False
    """Whether top-level tolerations apply when its section has none."""
    not_on: tuple[str, ...] = ()
    """The compute types that its node affinity rules out."""
    requests: tuple[str, str] = ("10m", "40Mi")
    labels: Mapping[str, str] = field(default_factory=dict)
    budget: str | None = None
    """The name of its PodDisruptionBudget."""
    budget_by_default: bool = True
    host_network: bool = False
    privileged: bool = False
    only_instance_types: tuple[str, ...] = ()
    policies: tuple[str, ...] | None = None
    """The managed policies recommended for its service account, if it uses IAM."""


@dataclass(frozen=True)
class AddonSpec:
    """An add-on."""

    type: str
    versions: tuple[str, ...]
    """Newest first. The default is the second of those that a cluster supports."""
    workloads: tuple[Workload, ...]
    namespace: str = "kube-system"
    owner: str = "aws"
    compute_types: tuple[str, ...] = ("ec2", "auto", "hybrid", "fargate")
    needs_cert_manager: bool = False
    retired: str | None = None
    """A version that Kubernetes 1.34 no longer supports. With one, the newest version needs 1.34 or later."""


_PLACED = ("tolerations", "nodeSelector", "affinity", "resources")
_SCALED = (*_PLACED, "replicaCount", "podDisruptionBudget")


def _agent(name: str, service_account: str, **traits: Any) -> Workload:
    defaults: Json = {"tolerations": (EVERYTHING,), "not_on": ONLY_EC2, "privileged": True}
    return Workload(name, service_account, **(defaults | traits))


def _cert_manager(name: str, *section: str) -> Workload:
    return Workload(name, name, 2, section, _SCALED, tolerations=(CRITICAL,), not_on=("hybrid",), budget=name)


CATALOGUE: Mapping[str, AddonSpec] = {
    "coredns": AddonSpec(
        "networking",
        ("v1.13.2-eksbuild.1", "v1.12.4-eksbuild.1", "v1.11.4-eksbuild.2"),
        (
            Workload(
                "coredns",
                "coredns",
                2,
                keys=(*_SCALED, "computeType", "corefile"),
                tolerations=(CONTROL_PLANE, CRITICAL),
                requests=("100m", "70Mi"),
                labels={"k8s-app": "kube-dns", "eks.amazonaws.com/component": "coredns"},
                budget="coredns",
            ),
        ),
        retired="v1.11.1-eksbuild.4",
    ),
    "kube-proxy": AddonSpec(
        "networking",
        (),  # Its versions follow Kubernetes.
        (
            _agent(
                "kube-proxy",
                "kube-proxy",
                keys=("resources",),
                not_on=("fargate", "auto"),
                requests=("100m", "0"),
                labels={"k8s-app": "kube-proxy"},
                host_network=True,
            ),
        ),
        compute_types=("ec2", "hybrid"),
    ),
    "vpc-cni": AddonSpec(
        "networking",
        ("v1.23.0-eksbuild.1", "v1.22.4-eksbuild.1", "v1.20.4-eksbuild.1"),
        (
            _agent(
                "aws-node",
                "aws-node",
                keys=("tolerations", "affinity", "resources", "env"),
                requests=("50m", "0"),
                labels={"k8s-app": "aws-node"},
                host_network=True,
                policies=("AmazonEKS_CNI_Policy",),
            ),
        ),
        retired="v1.18.6-eksbuild.1",
        compute_types=("ec2",),
    ),
    "eks-pod-identity-agent": AddonSpec(
        "security",
        ("v1.4.0-eksbuild.1", "v1.3.10-eksbuild.1"),
        (_agent("eks-pod-identity-agent", "eks-pod-identity-agent", requests=("0", "0"), host_network=True),),
        compute_types=("ec2", "hybrid"),
    ),
    "aws-ebs-csi-driver": AddonSpec(
        "storage",
        ("v1.64.0-eksbuild.1", "v1.63.0-eksbuild.1", "v1.52.1-eksbuild.1"),
        (
            Workload(
                "ebs-csi-controller",
                "ebs-csi-controller-sa",
                2,
                ("controller",),
                _SCALED,
                tolerations=(CRITICAL, BRIEFLY),
                requests=("60m", "240Mi"),
                labels={"app": "ebs-csi-controller"},
                budget="ebs-csi-controller",
                policies=("service-role/AmazonEBSCSIDriverPolicy",),
            ),
            _agent(
                "ebs-csi-node",
                "ebs-csi-node-sa",
                section=("node",),
                keys=(*_PLACED, "tolerateAllTaints"),
                requests=("30m", "120Mi"),
                labels={"app": "ebs-csi-node"},
            ),
        ),
        retired="v1.38.1-eksbuild.1",
        compute_types=("ec2",),
    ),
    "aws-efs-csi-driver": AddonSpec(
        "storage",
        ("v3.4.1-eksbuild.1", "v3.4.0-eksbuild.1"),
        (
            Workload(
                "efs-csi-controller",
                "efs-csi-controller-sa",
                2,
                ("controller",),
                _SCALED,
                # The chart and the schema disagree. The chart's list is the narrower.
                tolerations=(CRITICAL, {"key": "efs.csi.aws.com/agent-not-ready", "operator": "Exists"}),
                labels={"app": "efs-csi-controller"},
                budget="efs-csi-controller",
                budget_by_default=False,
                privileged=True,
                policies=("service-role/AmazonEFSCSIDriverPolicy",),
            ),
            _agent(
                "efs-csi-node",
                "efs-csi-node-sa",
                section=("node",),
                not_on=("fargate", "hybrid"),
                labels={"app": "efs-csi-node"},
            ),
        ),
        compute_types=("ec2", "auto"),
    ),
    "snapshot-controller": AddonSpec(
        "storage",
        ("v8.6.0-eksbuild.5", "v8.6.0-eksbuild.3"),
        (
            Workload(
                "snapshot-controller",
                "snapshot-controller",
                2,
                keys=(*_PLACED, "podDisruptionBudget"),
                tolerations=(CRITICAL, BRIEFLY),
                budget="snapshot-controller",
            ),
        ),
    ),
    "metrics-server": AddonSpec(
        "observability",
        ("v0.9.0-eksbuild.1", "v0.8.1-eksbuild.1"),
        (
            Workload(
                "metrics-server",
                "metrics-server",
                2,
                keys=(*_PLACED, "replicas", "podDisruptionBudget"),
                tolerations=(CRITICAL,),
                requests=("100m", "200Mi"),
                budget="metrics-server",
            ),
        ),
        retired="v0.7.2-eksbuild.1",
        owner="community",
    ),
    "amazon-cloudwatch-observability": AddonSpec(
        "observability",
        ("v6.5.0-eksbuild.1", "v6.4.0-eksbuild.1"),
        (
            Workload(
                "amazon-cloudwatch-observability-controller-manager",
                "amazon-cloudwatch-observability-controller-manager",
                1,
                ("manager",),
                requests=("100m", "64Mi"),
            ),
            _agent(
                "cloudwatch-agent",
                "cloudwatch-agent",
                section=("agent",),
                inherits_tolerations=True,
                not_on=("fargate",),
                requests=("250m", "128Mi"),
                policies=("CloudWatchAgentServerPolicy", "AWSXrayWriteOnlyAccess"),
            ),
            _agent(
                "fluent-bit",
                "cloudwatch-agent",
                section=("containerLogs", "fluentBit"),
                inherits_tolerations=True,
                not_on=("fargate",),
                requests=("50m", "25Mi"),
            ),
        ),
        namespace="amazon-cloudwatch",
        compute_types=("ec2", "auto", "hybrid"),
    ),
    "adot": AddonSpec(
        "observability",
        ("v0.156.0-eksbuild.1", "v0.151.0-eksbuild.1"),
        (
            Workload(
                "opentelemetry-operator",
                "opentelemetry-operator",
                1,
                keys=("tolerations", "nodeSelector", "affinity", "replicaCount"),
                requests=("100m", "64Mi"),
            ),
        ),
        namespace="opentelemetry-operator-system",
        needs_cert_manager=True,
    ),
    "aws-mountpoint-s3-csi-driver": AddonSpec(
        "storage",
        ("v2.7.0-eksbuild.1", "v2.6.0-eksbuild.1"),
        (
            Workload("s3-csi-controller", "s3-csi-driver-controller-sa", 1, ("controller",)),
            _agent(
                "s3-csi-node",
                "s3-csi-driver-sa",
                section=("node",),
                keys=(*_PLACED, "tolerateAllTaints"),
                not_on=("fargate", "hybrid"),
                policies=(),
            ),
        ),
        compute_types=("ec2", "auto"),
    ),
    "eks-node-monitoring-agent": AddonSpec(
        "observability",
        ("v1.7.0-eksbuild.1", "v1.6.1-eksbuild.1"),
        (
            _agent("eks-node-monitoring-agent", "eks-node-monitoring-agent", section=("nodeAgent",), host_network=True),
            _agent(
                "dcgm-server",
                "eks-node-monitoring-agent",
                section=("dcgmAgent",),
                tolerations=(),
                only_instance_types=(
                    "g4dn.xlarge",
                    "g5.xlarge",
                    "g5.2xlarge",
                    "g6.xlarge",
                    "p4d.24xlarge",
                    "p5.48xlarge",
                ),
            ),
        ),
        compute_types=("ec2", "hybrid"),
    ),
    "cert-manager": AddonSpec(
        "security",
        ("v1.21.1-eksbuild.1", "v1.19.6-eksbuild.1"),
        (
            _cert_manager("cert-manager"),
            _cert_manager("cert-manager-webhook", "webhook"),
            _cert_manager("cert-manager-cainjector", "cainjector"),
        ),
        namespace="cert-manager",
        owner="community",
    ),
    "external-dns": AddonSpec(
        "networking",
        ("v0.21.0-eksbuild.1", "v0.20.0-eksbuild.1"),
        (
            Workload(
                "external-dns",
                "external-dns",
                1,
                tolerations=(CRITICAL,),
                not_on=("hybrid",),
                policies=("AmazonRoute53FullAccess",),
            ),
        ),
        namespace="external-dns",
        owner="community",
    ),
    "kube-state-metrics": AddonSpec(
        "observability",
        ("v2.17.0-eksbuild.1", "v2.16.0-eksbuild.1"),
        (Workload("kube-state-metrics", "kube-state-metrics", 1, keys=(*_PLACED, "replicas")),),
        namespace="kube-state-metrics",
        owner="community",
    ),
    "fluent-bit": AddonSpec(
        "observability",
        ("v5.1.0-eksbuild.1", "v4.0.3-eksbuild.1"),
        (Workload("fluent-bit", "fluent-bit", not_on=("fargate",)),),
        namespace="fluent-bit",
        owner="community",
        compute_types=("ec2", "auto"),
    ),
    "kubecost_kubecost": AddonSpec(
        "cost-management",
        ("v2.8.0-eksbuild.1", "v2.7.2-eksbuild.1"),
        (Workload("cost-analyzer", "cost-analyzer", 1),),
        namespace="kubecost",
        owner="aws-marketplace",
    ),
    "prometheus-node-exporter": AddonSpec(
        "observability",
        ("v1.10.2-eksbuild.1", "v1.9.1-eksbuild.1"),
        (_agent("prometheus-node-exporter", "prometheus-node-exporter", not_on=("fargate",), host_network=True),),
        namespace="prometheus-node-exporter",
        owner="community",
        compute_types=("ec2", "auto", "hybrid"),
    ),
}


def workloads_of(name: str) -> tuple[Workload, ...]:
    """An add-on that only recorded data knows gets one plain Deployment."""
    return CATALOGUE[name].workloads if name in CATALOGUE else (Workload(name, name, 1),)
