"""The kinds of object that ask for a load balancer."""

from dataclasses import dataclass

from eksready_sandbox.controllers.processes import Process
from eksready_sandbox.json_types import Json, dig

_GATEWAY_API, _NETWORKING = "gateway.networking.k8s.io/v1", "networking.k8s.io/v1"
GATEWAY_CLASSES, INGRESS_CLASSES = f"/apis/{_GATEWAY_API}/gatewayclasses", f"/apis/{_NETWORKING}/ingressclasses"


@dataclass(frozen=True)
class Kind:
    """One kind, with the type of load balancer that it gets."""

    name: str
    api_version: str
    path: str
    balancer_type: str
    tag_prefix: str
    finalizer: str
    """A Gateway's is also the controller that its class names."""
    annotation_prefix: str = ""

    def annotation(self, item: Json, name: str) -> str | None:
        """One of the controller's annotations, by the end of its key."""
        value: str | None = dig(item, "metadata", "annotations", self.annotation_prefix + name)
        return value if self.annotation_prefix else None

    def scheme(self, item: Json, process: Process | None) -> str:
        """`internal` or `internet-facing`."""
        default = process.flag("default-load-balancer-scheme") if process else None
        return self.annotation(item, "scheme") or default or "internal"


KINDS = (
    Kind(
        "Service",
        "v1",
        "/api/v1/services",
        "network",
        "service.k8s.aws",
        "service.k8s.aws/resources",
        "service.beta.kubernetes.io/aws-load-balancer-",
    ),
    Kind(
        "Ingress",
        _NETWORKING,
        f"/apis/{_NETWORKING}/ingresses",
        "application",
        "ingress.k8s.aws",
        "ingress.k8s.aws/resources",
        "alb.ingress.kubernetes.io/",
    ),
    *(
        Kind(
            "Gateway",
            _GATEWAY_API,
            f"/apis/{_GATEWAY_API}/gateways",
            kind,
            f"gateway.k8s.aws.{x}",
            f"gateway.k8s.aws/{x}",
        )
        for x, kind in (("alb", "application"), ("nlb", "network"))
    ),
)
