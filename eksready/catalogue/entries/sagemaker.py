"""SageMaker's add-ons. Their own charts are not public, so less is known of them than of the others."""

from dataclasses import replace

from eksready.catalogue.entries.defaults import MIB, WEBHOOK
from eksready.catalogue.stored_data import StoredData
from eksready.catalogue.traits import AddonTraits, Port, WorkloadTraits
from eksready.model.configuration import Path
from eksready.model.scheduling import ResourceList

_HYPERPOD = "HyperPod nodes"
_DOUBT = "its default tolerations are not published"


def _deployment(name: str, prefix: Path | None = None, ports: tuple[Port, ...] | None = ()) -> WorkloadTraits:
    """Without a prefix, no key of the configuration gives it tolerations."""
    return WorkloadTraits(
        name,
        always_there=False,
        tolerations_doubt=_DOUBT,
        prefix=prefix or (),
        tolerations_since=None if prefix is None else "",
        ports=ports,
    )


ENTRIES = (
    AddonTraits(
        "amazon-sagemaker-spaces",
        namespace="jupyter-k8s-system",
        workloads=(
            WorkloadTraits(
                "jupyter-k8s-controller-manager",
                tolerations_doubt=_DOUBT,
                prefix=("jupyter-k8s", "controllerManager"),
                tolerations_since="0.1.1",
                ports=(WEBHOOK, Port(7443, "api")),
            ),
        ),
        # Only a space's volume needs the EBS driver, whose job Auto Mode may do.
        prerequisites=("cert-manager",),
        service_account="jupyter-k8s-controller-manager",
        policies=("AmazonSageMakerSpacesControllerPolicy",),
        policies_give_way=True,
        top_level=frozenset(),
        stored_data=StoredData.CUSTOM_RESOURCES,
    ),
    AddonTraits(
        "amazon-sagemaker-hyperpod-taskgovernance",
        namespace="kueue-system",
        workloads=(_deployment("kueue-controller-manager", ports=(WEBHOOK,)),),
        runs_on=_HYPERPOD,
        top_level=frozenset(),
        stored_data=StoredData.CUSTOM_RESOURCES,
    ),
    AddonTraits(
        "amazon-sagemaker-hyperpod-training-operator",
        namespace="aws-hyperpod",
        workloads=(
            WorkloadTraits(
                "hp-training-operator-hp-training-controller-manager",
                tolerations_doubt=_DOUBT,
                node_selector={"sagemaker.amazonaws.com/compute-type": "hyperpod"},
                requests=ResourceList(1000, 2048 * MIB),
                prefix=("hpTrainingControllerManager", "manager"),
                tolerations_since=None,
                ports=None,
            ),
        ),
        runs_on=_HYPERPOD,
        prerequisites=("cert-manager",),
        service_account="hp-training-operator-controller-manager",
        policies=("AmazonSageMakerHyperPodTrainingOperatorAccess",),
        policies_give_way=True,
        actions=("sagemaker:DescribeClusterNode",),
        stored_data=StoredData.CUSTOM_RESOURCES,
    ),
    AddonTraits(
        "amazon-sagemaker-hyperpod-inference",
        namespace="hyperpod-inference-system",
        workloads=(
            replace(_deployment("hyperpod-inference-controller-manager", ports=(WEBHOOK,)), always_there=True),
            _deployment("hyperpod-inference-alb", ("alb",), (WEBHOOK,)),
            _deployment("keda-operator", ("keda",)),
            _deployment("keda-operator-metrics-apiserver", ("keda",), (Port(6443, "api"),)),
            _deployment("keda-admission-webhooks", ("keda",), (WEBHOOK,)),
        ),
        runs_on=_HYPERPOD,
        prerequisites=("aws-fsx-csi-driver", "aws-mountpoint-s3-csi-driver", "cert-manager", "metrics-server"),
        # It gets no role by default, since it takes one from executionRoleArn in its configuration.
        service_account="hyperpod-inference-controller-manager",
        top_level=frozenset(),
        stored_data=StoredData.CUSTOM_RESOURCES,
    ),
    AddonTraits(
        "amazon-sagemaker-hyperpod-observability",
        namespace="hyperpod-observability",
        # This operator makes the collectors and the exporters.
        workloads=(_deployment("hyperpod-observability-controller-manager", ports=None),),
        runs_on=_HYPERPOD,
        service_account="hyperpod-observability-operator-otel-collector",
        policies=("AmazonPrometheusRemoteWriteAccess", "CloudWatchAgentServerPolicy"),
        policies_give_way=True,
        actions=("aps:RemoteWrite",),
    ),
)
