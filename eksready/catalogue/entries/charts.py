"""The Helm charts whose pods are known before they exist, from each chart's default values."""

from eksready.catalogue.traits import AddonTraits, Port, WorkloadTraits
from eksready.model.scheduling import Requirement, Toleration

_LINUX = {"kubernetes.io/os": "linux"}

ENTRIES = (
    AddonTraits(
        "karpenter",
        workloads=(
            WorkloadTraits(
                "karpenter",
                replicas=2,
                replicas_key="replicas",
                labels={"app.kubernetes.io/name": "karpenter"},
                tolerations=(Toleration("CriticalAddonsOnly", "Exists"),),
                node_selector=_LINUX,
                affinity=(Requirement("karpenter.sh/nodepool", "DoesNotExist"),),
            ),
        ),
        service_account="karpenter",
    ),
    AddonTraits(
        "aws-load-balancer-controller",
        workloads=(
            WorkloadTraits(
                "aws-load-balancer-controller",
                replicas=2,
                replicas_key="replicaCount",
                labels={"app.kubernetes.io/name": "aws-load-balancer-controller"},
                ports=(Port(9443, key="webhookBindPort"),),
            ),
        ),
        service_account="aws-load-balancer-controller",
    ),
)
