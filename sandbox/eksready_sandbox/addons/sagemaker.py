"""What SageMaker's add-ons install. Where their defaults are not published, their pods tolerate no taint."""

from collections.abc import Mapping

from eksready_sandbox.addons.spec import AddonSpec, Workload

_HYPERPOD = ("hyperpod",)


def _keda(name: str) -> Workload:
    return Workload(name, "keda-operator", 1, ("keda",), switch=("keda", "enabled"))


ADDONS: Mapping[str, AddonSpec] = {
    "amazon-sagemaker-spaces": AddonSpec(
        "ml-operator",
        ("v0.2.0-eksbuild.1", "v0.1.7-eksbuild.1"),
        (
            Workload(
                "jupyter-k8s-controller-manager",
                "jupyter-k8s-controller-manager",
                1,
                ("jupyter-k8s", "controllerManager"),
                ("tolerations", "nodeSelector", "affinity"),
                requests=("20m", "128Mi"),
                policies=("AmazonSageMakerSpacesControllerPolicy",),
            ),
        ),
        namespace="jupyter-k8s-system",
        compute_types=("hyperpod", "ec2"),
        needs_cert_manager=True,
    ),
    "amazon-sagemaker-hyperpod-taskgovernance": AddonSpec(
        "policy-management",
        ("v1.5.0-eksbuild.1", "v1.4.0-eksbuild.1"),
        (Workload("kueue-controller-manager", "kueue-controller-manager", 1, keys=(), requests=("500m", "512Mi")),),
        namespace="kueue-system",
        compute_types=_HYPERPOD,
    ),
    "amazon-sagemaker-hyperpod-training-operator": AddonSpec(
        "ml-operator",
        ("v1.3.0-eksbuild.1", "v1.2.1-eksbuild.1"),
        (
            Workload(
                "hp-training-operator-hp-training-controller-manager",
                "hp-training-operator-controller-manager",
                1,
                ("hpTrainingControllerManager", "manager"),
                ("nodeSelector", "resources"),
                selector={"sagemaker.amazonaws.com/compute-type": "hyperpod"},
                requests=("1", "2Gi"),
                policies=("AmazonSageMakerHyperPodTrainingOperatorAccess",),
            ),
        ),
        namespace="aws-hyperpod",
        compute_types=_HYPERPOD,
        needs_cert_manager=True,
    ),
    "amazon-sagemaker-hyperpod-inference": AddonSpec(
        "inference",
        ("v1.5.0-eksbuild.1", "v1.4.0-eksbuild.1"),
        (
            Workload(
                "hyperpod-inference-controller-manager",
                "hyperpod-inference-controller-manager",
                1,
                keys=(),
                policies=("AmazonSageMakerHyperPodInferenceAccess",),
            ),
            Workload("hyperpod-inference-alb", "aws-load-balancer-controller", 2, ("alb",), switch=("alb", "enabled")),
            *map(_keda, ("keda-operator", "keda-operator-metrics-apiserver", "keda-admission-webhooks")),
        ),
        namespace="hyperpod-inference-system",
        compute_types=_HYPERPOD,
        needs_cert_manager=True,
    ),
    "amazon-sagemaker-hyperpod-observability": AddonSpec(
        "observability",
        ("v1.0.10-eksbuild.3", "v1.0.7-eksbuild.1"),
        (
            # The collectors and exporters that this operator would make are left out.
            Workload(
                "hyperpod-observability-controller-manager", "hyperpod-observability-controller-manager", 1, keys=()
            ),
        ),
        namespace="hyperpod-observability",
        compute_types=_HYPERPOD,
    ),
}
