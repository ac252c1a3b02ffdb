"""What each add-on installs."""

from collections.abc import Mapping

from eksready_sandbox.addons import sagemaker
from eksready_sandbox.addons.spec import BRIEFLY, CONTROL_PLANE, CRITICAL, PLACED, SCALED, AddonSpec, Workload, agent

_NO_SCHEDULE = {"operator": "Exists", "effect": "NoSchedule"}


def _cert_manager(name: str, *section: str) -> Workload:
    return Workload(name, name, 2, section, SCALED, tolerations=(CRITICAL,), not_on=("hybrid",), budget=name)


CATALOGUE: Mapping[str, AddonSpec] = {
    "coredns": AddonSpec(
        "networking",
        ("v1.13.2-eksbuild.1", "v1.12.4-eksbuild.1", "v1.11.4-eksbuild.2"),
        (
            Workload(
                "coredns",
                "coredns",
                2,
                keys=(*SCALED, "computeType", "corefile"),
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
            agent(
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
            agent(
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
        (agent("eks-pod-identity-agent", "eks-pod-identity-agent", requests=("0", "0"), host_network=True),),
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
                SCALED,
                tolerations=(CRITICAL, BRIEFLY),
                requests=("60m", "240Mi"),
                labels={"app": "ebs-csi-controller"},
                budget="ebs-csi-controller",
                policies=("service-role/AmazonEBSCSIDriverPolicy",),
            ),
            agent(
                "ebs-csi-node",
                "ebs-csi-node-sa",
                section=("node",),
                keys=(*PLACED, "tolerateAllTaints"),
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
                SCALED,
                # The chart and the schema disagree. The chart's list is the narrower.
                tolerations=(CRITICAL, {"key": "efs.csi.aws.com/agent-not-ready", "operator": "Exists"}),
                labels={"app": "efs-csi-controller"},
                budget="efs-csi-controller",
                budget_by_default=False,
                privileged=True,
                policies=("service-role/AmazonEFSCSIDriverPolicy",),
            ),
            agent(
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
                keys=(*PLACED, "podDisruptionBudget"),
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
                keys=(*PLACED, "replicas", "podDisruptionBudget"),
                tolerations=(CRITICAL,),
                requests=("100m", "200Mi"),
                budget="metrics-server",
                aggregated_api=("metrics.k8s.io", "v1beta1", 10251),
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
            agent(
                "cloudwatch-agent",
                "cloudwatch-agent",
                section=("agent",),
                inherits_tolerations=True,
                not_on=("fargate",),
                requests=("250m", "128Mi"),
                policies=("CloudWatchAgentServerPolicy", "AWSXrayWriteOnlyAccess"),
            ),
            agent(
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
            agent(
                "s3-csi-node",
                "s3-csi-driver-sa",
                section=("node",),
                keys=(*PLACED, "tolerateAllTaints"),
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
            agent("eks-node-monitoring-agent", "eks-node-monitoring-agent", section=("nodeAgent",), host_network=True),
            agent(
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
        (
            Workload(
                "kube-state-metrics",
                "kube-state-metrics",
                1,
                keys=(*PLACED, "replicas"),
                tolerations=(CRITICAL,),
                not_on=("hybrid",),
            ),
        ),
        namespace="kube-state-metrics",
        owner="community",
    ),
    "fluent-bit": AddonSpec(
        "observability",
        ("v5.1.0-eksbuild.1", "v4.0.3-eksbuild.1"),
        (
            Workload(
                "fluent-bit",
                "fluent-bit",
                keys=(*PLACED, "kind", "replicaCount"),
                tolerations=(_NO_SCHEDULE,),
                not_on=("fargate", "hybrid"),
            ),
        ),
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
        (
            agent(
                "prometheus-node-exporter",
                "prometheus-node-exporter",
                tolerations=(_NO_SCHEDULE,),
                not_on=("fargate", "hybrid"),
                host_network=True,
            ),
        ),
        namespace="prometheus-node-exporter",
        owner="community",
        compute_types=("ec2", "auto", "hybrid"),
    ),
    "aws-fsx-csi-driver": AddonSpec(
        "storage",
        ("v1.10.0-eksbuild.1", "v1.9.0-eksbuild.1"),
        (
            Workload(
                "fsx-csi-controller",
                "fsx-csi-controller-sa",
                2,
                ("controller",),
                keys=SCALED,
                tolerations=(CRITICAL, BRIEFLY),
                requests=("130m", "224Mi"),
                labels={"app": "fsx-csi-controller"},
                policies=("AmazonFSxFullAccess",),
            ),
            # Its chart tolerates every taint, whatever the configuration says.
            agent(
                "fsx-csi-node",
                "fsx-csi-node-sa",
                section=("node",),
                keys=("nodeSelector", "affinity", "resources"),
                not_on=("fargate",),
                labels={"app": "fsx-csi-node"},
            ),
        ),
        compute_types=("ec2", "auto", "hybrid"),
    ),
    "aws-ec2-local-instance-store-csi-driver": AddonSpec(
        "storage",
        ("v1.0.5-eksbuild.1", "v1.0.4-eksbuild.2"),
        (agent("ec2-instance-store-plugin", "ec2-instance-store-plugin", tolerations=()),),
        compute_types=("ec2",),
    ),
    "aws-guardduty-agent": AddonSpec(
        "security",
        ("v1.16.0-eksbuild.2", "v1.15.0-eksbuild.2"),
        (agent("aws-guardduty-agent", "aws-guardduty-agent", keys=("resources",), not_on=("fargate", "hybrid")),),
        namespace="amazon-guardduty",
        compute_types=("ec2", "auto"),
    ),
    "aws-network-flow-monitoring-agent": AddonSpec(
        "observability",
        ("v1.1.6-eksbuild.1", "v1.1.3-eksbuild.2"),
        (
            agent(
                "aws-network-flow-monitor-agent",
                "aws-network-flow-monitor-agent-service-account",
                keys=("tolerations", "affinity", "resources", "env"),
                not_on=("fargate", "hybrid"),
                requests=("50m", "100Mi"),
                policies=("CloudWatchNetworkFlowMonitorAgentPublishPolicy",),
            ),
        ),
        namespace="amazon-network-flow-monitor",
        compute_types=("ec2", "auto"),
    ),
    "aws-privateca-connector-for-kubernetes": AddonSpec(
        "security",
        ("v1.9.1-eksbuild.1", "v1.7.1-eksbuild.1"),
        (
            Workload(
                "aws-privateca-issuer",
                "aws-privateca-issuer",
                2,
                keys=SCALED,
                tolerations=(CRITICAL,),
                requests=("50m", "64Mi"),
                budget="aws-privateca-issuer",
                policies=("AWSPrivateCAConnectorForKubernetesPolicy",),
            ),
        ),
        namespace="aws-privateca-issuer",
        needs_cert_manager=True,
    ),
    "aws-secrets-store-csi-driver-provider": AddonSpec(
        "security",
        ("v3.1.2-eksbuild.1", "v3.1.1-eksbuild.1"),
        (
            agent(
                "aws-secrets-store-csi-driver-provider",
                "aws-secrets-store-csi-driver-provider",
                not_on=("fargate",),
                requests=("50m", "100Mi"),
                privileged=False,
            ),
            agent(
                "secrets-store-csi-driver",
                "secrets-store-csi-driver",
                switch=("secrets-store-csi-driver", "install"),
                keys=(),
                not_on=("fargate",),
            ),
        ),
        namespace="aws-secrets-manager",
        compute_types=("ec2", "auto", "hybrid"),
    ),
    "sriov-network-metrics-exporter": AddonSpec(
        "observability",
        ("v1.2.0-eksbuild.9", "v1.1.1-eksbuild.3"),
        (
            agent(
                "sriov-metrics-exporter",
                "sriov-metrics-exporter",
                selector={"feature.node.kubernetes.io/network-sriov.capable": "true"},
                requests=("100m", "100Mi"),
                host_network=True,
            ),
        ),
        namespace="monitoring",
        compute_types=("ec2",),
    ),
    **sagemaker.ADDONS,
}


def workloads_of(name: str) -> tuple[Workload, ...]:
    """An add-on that only recorded data knows gets one plain Deployment."""
    return CATALOGUE[name].workloads if name in CATALOGUE else (Workload(name, name, 1),)
