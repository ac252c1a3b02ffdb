"""The add-ons that give pods their network, their names and their credentials."""

from eksready.catalogue.entries.defaults import CRITICAL, LINUX, MIB, NOT_HYBRID, ONE_WORKLOAD, USUAL_CPU, daemon_set
from eksready.catalogue.traits import AddonTraits, WorkloadTraits
from eksready.model.scheduling import ResourceList, Toleration

IDENTITY_AGENT = "eks-pod-identity-agent"

ENTRIES = (
    AddonTraits(
        IDENTITY_AGENT,
        workloads=(daemon_set(IDENTITY_AGENT),),
        core=True,
        before_compute=True,
        top_level=ONE_WORKLOAD,
        in_auto_mode=True,
    ),
    AddonTraits(
        "vpc-cni",
        workloads=(daemon_set("aws-node", tolerations_since="1.13.0"),),
        core=True,
        before_compute=True,
        service_account="aws-node",
        host_network=True,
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
        workloads=(daemon_set("kube-proxy", tolerations_since=None),),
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
                tolerations=(CRITICAL, Toleration("node-role.kubernetes.io/control-plane", effect="NoSchedule")),
                affinity=(LINUX, USUAL_CPU),
                requests=ResourceList(100, 70 * MIB),
                tolerations_since="1.9.3-eksbuild.3",
                replicas_key="replicaCount",
                fargate_values={"computeType": "Fargate"},
            ),
        ),
        core=True,
        top_level=ONE_WORKLOAD | {"computeType", "replicaCount"},
        bootstrapped=True,
        in_auto_mode=True,
    ),
    AddonTraits(
        "external-dns",
        namespace="external-dns",
        workloads=(
            WorkloadTraits(
                "external-dns",
                labels={"app.kubernetes.io/name": "external-dns"},
                tolerations=(CRITICAL,),
                affinity=(LINUX, NOT_HYBRID),
            ),
        ),
        service_account="external-dns",
        # The only managed policy that fits is AmazonRoute53FullAccess, which can also delete zones and move domains.
        actions=("route53:ChangeResourceRecordSets",),
        top_level=ONE_WORKLOAD,
        has_service=True,
    ),
)
