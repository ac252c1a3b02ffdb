"""The add-ons that we know, from their EKS configuration schemas and their Helm charts."""

from datetime import timedelta

from eksready.catalogue.traits import AddonTraits, WorkloadTraits
from eksready.model.compute import COMPUTE_TYPE_LABEL
from eksready.model.configuration import Path
from eksready.model.installations import DAEMON_SET
from eksready.model.scheduling import Requirement, ResourceList, Toleration
from eksready.model.timeouts import Timeouts

IDENTITY_AGENT = "eks-pod-identity-agent"

_MIB = 2**20
_EVERYTHING = Toleration(operator="Exists")
_CRITICAL = Toleration("CriticalAddonsOnly", "Exists")
_NO_EXECUTE_BRIEFLY = Toleration(operator="Exists", effect="NoExecute", seconds=300)
_LINUX_SELECTOR = {"kubernetes.io/os": "linux"}
_LINUX = Requirement("kubernetes.io/os", "In", ("linux",))
_USUAL_CPU = Requirement("kubernetes.io/arch", "In", ("amd64", "arm64"))
_NOT_HYBRID = Requirement(COMPUTE_TYPE_LABEL, "NotIn", ("hybrid",))
# A webhook's certificate has to be issued and injected before its pods count as healthy.
_WITH_WEBHOOKS = Timeouts(repair=timedelta(minutes=10))
_ONE_WORKLOAD = frozenset({"affinity", "nodeSelector", "tolerations"})
_CSI_DRIVER = frozenset({"controller", "node"})


def _daemon_set(name: str, prefix: Path = (), tolerations_since: str | None = "") -> WorkloadTraits:
    return WorkloadTraits(
        name, DAEMON_SET, tolerations=(_EVERYTHING,), prefix=prefix, tolerations_since=tolerations_since
    )


def _cert_manager(name: str, prefix: Path) -> WorkloadTraits:
    return WorkloadTraits(
        name,
        replicas=2,
        tolerations=(_CRITICAL,),
        affinity=(_LINUX, _NOT_HYBRID),
        requests=ResourceList(10, 16 * _MIB),
        prefix=prefix,
        replicas_key="replicaCount",
    )


_ENTRIES = (
    AddonTraits(
        IDENTITY_AGENT,
        workloads=(_daemon_set(IDENTITY_AGENT),),
        core=True,
        before_compute=True,
        top_level=_ONE_WORKLOAD,
        in_auto_mode=True,
    ),
    AddonTraits(
        "vpc-cni",
        workloads=(_daemon_set("aws-node", tolerations_since="1.13.0"),),
        core=True,
        before_compute=True,
        service_account="aws-node",
        policies=("AmazonEKS_CNI_Policy",),
        actions=("ec2:AssignPrivateIpAddresses",),
        useless_without_identity=True,
        ipv6_actions=("ec2:AssignIpv6Addresses",),
        top_level=frozenset({"affinity", "tolerations"}),
        bootstrapped=True,
        in_auto_mode=True,
    ),
    AddonTraits(
        "kube-proxy",
        workloads=(_daemon_set("kube-proxy", tolerations_since=None),),
        core=True,
        before_compute=True,
        top_level=frozenset(),
        bootstrapped=True,
        in_auto_mode=True,
    ),
    AddonTraits(
        "coredns",
        workloads=(
            WorkloadTraits(
                "coredns",
                replicas=2,
                labels={"k8s-app": "kube-dns", "eks.amazonaws.com/component": "coredns"},
                labels_complete=True,
                tolerations=(_CRITICAL, Toleration("node-role.kubernetes.io/control-plane", effect="NoSchedule")),
                affinity=(_LINUX, _USUAL_CPU),
                requests=ResourceList(100, 70 * _MIB),
                tolerations_since="1.9.3-eksbuild.3",
                replicas_key="replicaCount",
                fargate_values={"computeType": "Fargate"},
            ),
        ),
        core=True,
        top_level=_ONE_WORKLOAD | {"computeType", "replicaCount"},
        bootstrapped=True,
        in_auto_mode=True,
    ),
    AddonTraits(
        "aws-ebs-csi-driver",
        workloads=(
            WorkloadTraits(
                "ebs-csi-controller",
                replicas=2,
                labels={"app": "ebs-csi-controller", "app.kubernetes.io/name": "aws-ebs-csi-driver"},
                tolerations=(_CRITICAL, _NO_EXECUTE_BRIEFLY),
                node_selector=_LINUX_SELECTOR,
                requests=ResourceList(10, 40 * _MIB),
                prefix=("controller",),
                tolerations_since="1.14.0",
                replicas_key="replicaCount",
            ),
            _daemon_set("ebs-csi-node", ("node",), "1.14.0"),
        ),
        service_account="ebs-csi-controller-sa",
        policies=("service-role/AmazonEBSCSIDriverPolicy",),
        narrower_policies=("AmazonEBSCSIDriverPolicyV2",),
        actions=("ec2:DescribeAvailabilityZones", "ec2:CreateVolume"),
        useless_without_identity=True,
        top_level=_CSI_DRIVER,
        in_auto_mode=True,
        startup_taint="ebs.csi.aws.com/agent-not-ready",
    ),
    AddonTraits(
        "aws-efs-csi-driver",
        workloads=(
            WorkloadTraits(
                "efs-csi-controller",
                replicas=2,
                labels={"app": "efs-csi-controller", "app.kubernetes.io/name": "aws-efs-csi-driver"},
                tolerations=(_CRITICAL, Toleration("efs.csi.aws.com/agent-not-ready", "Exists")),
                tolerations_doubt="the add-on's schema says that it tolerates every taint, and its chart does not",
                node_selector=_LINUX_SELECTOR,
                privileged=True,
                prefix=("controller",),
                replicas_key="replicaCount",
            ),
            _daemon_set("efs-csi-node", ("node",)),
        ),
        service_account="efs-csi-controller-sa",
        policies=("service-role/AmazonEFSCSIDriverPolicy",),
        actions=("elasticfilesystem:DescribeFileSystems",),
        top_level=_CSI_DRIVER | {"replicaCount"},
        startup_taint="efs.csi.aws.com/agent-not-ready",
    ),
    AddonTraits(
        "snapshot-controller",
        workloads=(
            WorkloadTraits(
                "snapshot-controller",
                tolerations=(_CRITICAL, _NO_EXECUTE_BRIEFLY),
                node_selector=_LINUX_SELECTOR,
                requests=ResourceList(100, 40 * _MIB),
                tolerations_since="8.0.0",
            ),
        ),
        top_level=_ONE_WORKLOAD,
    ),
    AddonTraits(
        "metrics-server",
        workloads=(
            WorkloadTraits(
                "metrics-server",
                replicas=2,
                labels={"app.kubernetes.io/name": "metrics-server"},
                tolerations=(_CRITICAL,),
                affinity=(_LINUX, _USUAL_CPU),
                replicas_key="replicas",
            ),
        ),
        top_level=_ONE_WORKLOAD | {"replicas"},
    ),
    AddonTraits(
        "amazon-cloudwatch-observability",
        namespace="amazon-cloudwatch",
        workloads=(
            # The top-level tolerations reach the agents only.
            WorkloadTraits(
                "amazon-cloudwatch-observability-controller-manager",
                node_selector=_LINUX_SELECTOR,
                requests=ResourceList(100, 64 * _MIB),
                prefix=("manager",),
                tolerations_since="3.7.0",
            ),
            _daemon_set("fluent-bit", ("containerLogs", "fluentBit"), "3.7.0"),
            _daemon_set("cloudwatch-agent", ("agent",), "3.7.0"),
        ),
        service_account="cloudwatch-agent",
        policies=("CloudWatchAgentServerPolicy", "AWSXrayWriteOnlyAccess"),
        actions=("logs:PutLogEvents",),
        top_level=frozenset({"tolerations"}),
        timeouts=_WITH_WEBHOOKS,
    ),
    AddonTraits(
        "adot",
        namespace="opentelemetry-operator-system",
        workloads=(WorkloadTraits("opentelemetry-operator", tolerations_since="0.45.0", replicas_key="replicaCount"),),
        prerequisites=("cert-manager",),
        top_level=_ONE_WORKLOAD | {"replicaCount"},
        timeouts=_WITH_WEBHOOKS,
    ),
    AddonTraits(
        "aws-mountpoint-s3-csi-driver",
        workloads=(
            WorkloadTraits("s3-csi-controller", since="2.0.0", prefix=("controller",), tolerations_since="2.1.0"),
            _daemon_set("s3-csi-node", ("node",), "1.8.0"),
        ),
        # No managed policy fits: only the user knows the buckets.
        service_account="s3-csi-driver-sa",
        actions=("s3:ListBucket",),
        top_level=_CSI_DRIVER,
        startup_taint="s3.csi.aws.com/agent-not-ready",
    ),
    AddonTraits(
        "eks-node-monitoring-agent",
        workloads=(
            _daemon_set("eks-node-monitoring-agent", ("nodeAgent",), "1.6.1"),
            WorkloadTraits("dcgm-server", DAEMON_SET, prefix=("dcgmAgent",), tolerations_since="1.3.0-eksbuild.2"),
        ),
        top_level=frozenset(),
        in_auto_mode=True,
    ),
    AddonTraits(
        "cert-manager",
        namespace="cert-manager",
        workloads=(
            _cert_manager("cert-manager", ()),
            _cert_manager("cert-manager-webhook", ("webhook",)),
            _cert_manager("cert-manager-cainjector", ("cainjector",)),
        ),
        top_level=_ONE_WORKLOAD | {"replicaCount"},
        timeouts=_WITH_WEBHOOKS,
    ),
    AddonTraits(
        "external-dns",
        namespace="external-dns",
        workloads=(
            WorkloadTraits(
                "external-dns",
                labels={"app.kubernetes.io/name": "external-dns"},
                tolerations=(_CRITICAL,),
                affinity=(_LINUX, _NOT_HYBRID),
            ),
        ),
        service_account="external-dns",
        # The only managed policy that fits is AmazonRoute53FullAccess, which can also delete zones and move domains.
        actions=("route53:ChangeResourceRecordSets",),
        top_level=_ONE_WORKLOAD,
    ),
)

CATALOGUE = {entry.name: entry for entry in _ENTRIES}
