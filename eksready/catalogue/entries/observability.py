"""The add-ons that collect metrics, logs and traces."""

from eksready.catalogue.entries.defaults import (
    CRITICAL,
    EVERYTHING,
    LINUX,
    LINUX_SELECTOR,
    MIB,
    NOT_HYBRID,
    ONE_WORKLOAD,
    USUAL_CPU,
    WEBHOOK,
    WITH_WEBHOOKS,
    daemon_set,
)
from eksready.catalogue.stored_data import StoredData
from eksready.catalogue.traits import AddonTraits, Port, WorkloadTraits
from eksready.model.compute import COMPUTE_TYPE_LABEL
from eksready.model.installations import DAEMON_SET
from eksready.model.scheduling import Requirement, ResourceList, Toleration

_NO_SCHEDULE = Toleration(operator="Exists", effect="NoSchedule")
_ON_EC2 = (LINUX, USUAL_CPU, Requirement(COMPUTE_TYPE_LABEL, "NotIn", ("fargate", "hybrid")))

ENTRIES = (
    AddonTraits(
        "metrics-server",
        workloads=(
            WorkloadTraits(
                "metrics-server",
                replicas=2,
                labels={"app.kubernetes.io/name": "metrics-server"},
                tolerations=(CRITICAL,),
                affinity=(LINUX, USUAL_CPU),
                replicas_key="replicas",
                ports=(Port(10251, "api", "containerPort"),),
            ),
        ),
        top_level=ONE_WORKLOAD | {"replicas"},
        stored_data=StoredData.NONE,
    ),
    AddonTraits(
        "amazon-cloudwatch-observability",
        namespace="amazon-cloudwatch",
        workloads=(
            # The top-level tolerations reach the agents only.
            WorkloadTraits(
                "amazon-cloudwatch-observability-controller-manager",
                node_selector=LINUX_SELECTOR,
                requests=ResourceList(100, 64 * MIB),
                prefix=("manager",),
                tolerations_since="3.7.0",
                ports=(WEBHOOK,),
            ),
            daemon_set("fluent-bit", ("containerLogs", "fluentBit"), "3.7.0", switch=("containerLogs", "enabled")),
            # An operator makes it, under a name and a kind that the user may choose.
            daemon_set("cloudwatch-agent", ("agent",), "3.7.0", always_there=False),
        ),
        service_account="cloudwatch-agent",
        host_network=True,
        policies=("CloudWatchAgentServerPolicy", "AWSXrayWriteOnlyAccess"),
        actions=("logs:PutLogEvents",),
        top_level=frozenset({"tolerations"}),
        timeouts=WITH_WEBHOOKS,
    ),
    AddonTraits(
        "adot",
        namespace="opentelemetry-operator-system",
        workloads=(
            WorkloadTraits(
                "opentelemetry-operator", tolerations_since="0.45.0", replicas_key="replicaCount", ports=(WEBHOOK,)
            ),
        ),
        prerequisites=("cert-manager",),
        top_level=ONE_WORKLOAD | {"replicaCount"},
        timeouts=WITH_WEBHOOKS,
    ),
    AddonTraits(
        "eks-node-monitoring-agent",
        workloads=(
            daemon_set("eks-node-monitoring-agent", ("nodeAgent",), "1.6.1"),
            # Only some builds have it.
            WorkloadTraits(
                "dcgm-server",
                DAEMON_SET,
                prefix=("dcgmAgent",),
                tolerations_since="1.3.0-eksbuild.2",
                always_there=False,
            ),
        ),
        top_level=frozenset(),
        in_auto_mode=True,
    ),
    AddonTraits(
        "kube-state-metrics",
        namespace="kube-state-metrics",
        workloads=(
            WorkloadTraits(
                "kube-state-metrics",
                labels={"app.kubernetes.io/name": "kube-state-metrics"},
                tolerations=(CRITICAL,),
                affinity=(LINUX, USUAL_CPU, NOT_HYBRID),
                replicas_key="replicas",
            ),
        ),
        top_level=ONE_WORKLOAD | {"replicas"},
        stored_data=StoredData.NONE,
        has_service=True,
    ),
    AddonTraits(
        "prometheus-node-exporter",
        namespace="prometheus-node-exporter",
        workloads=(
            WorkloadTraits("prometheus-node-exporter", DAEMON_SET, tolerations=(_NO_SCHEDULE,), affinity=_ON_EC2),
        ),
        top_level=ONE_WORKLOAD,
        stored_data=StoredData.NONE,
        has_service=True,
    ),
    AddonTraits(
        "fluent-bit",
        namespace="fluent-bit",
        workloads=(
            WorkloadTraits(
                "fluent-bit",
                DAEMON_SET,
                kind_key="kind",
                always_there=False,
                tolerations=(_NO_SCHEDULE,),
                affinity=_ON_EC2,
                replicas_key="replicaCount",
            ),
        ),
        top_level=ONE_WORKLOAD | {"replicaCount"},
        stored_data=StoredData.NONE,
    ),
    AddonTraits(
        "aws-network-flow-monitoring-agent",
        namespace="amazon-network-flow-monitor",
        workloads=(daemon_set("aws-network-flow-monitor-agent", tolerations_since="1.0.1-eksbuild.2"),),
        service_account="aws-network-flow-monitor-agent-service-account",
        host_network=True,
        policies=("CloudWatchNetworkFlowMonitorAgentPublishPolicy",),
        policies_give_way=True,
        actions=("networkflowmonitor:Publish",),
        top_level=frozenset({"affinity", "tolerations"}),
        stored_data=StoredData.NONE,
    ),
    AddonTraits(
        "sriov-network-metrics-exporter",
        # Others use this namespace too, so what a deletion takes with it stays unknown.
        namespace="monitoring",
        workloads=(
            WorkloadTraits(
                "sriov-network-metrics-exporter",
                DAEMON_SET,
                always_there=False,
                tolerations=(EVERYTHING,),
                node_selector={"feature.node.kubernetes.io/network-sriov.capable": "true"},
                tolerations_since="1.1.1-eksbuild.3",
            ),
        ),
        top_level=ONE_WORKLOAD,
    ),
)
