"""The controllers that users install, and without which a deleted object keeps its load balancer or its instance."""

from dataclasses import dataclass, replace

from eksready.clients.kubernetes import Kubernetes, KubernetesError
from eksready.commands.teardown.removal import Removal
from eksready.model.installations import DEPLOYMENT
from eksready.model.manifests import Json


@dataclass(frozen=True)
class Controller:
    title: str
    chart: str
    image: str
    """The end of its image's repository."""

    def fault(self, kubernetes: Kubernetes) -> str:
        """Why it cannot act. Empty if it has a ready pod."""
        try:
            found = [x for x in kubernetes.read(DEPLOYMENT, lambda item: item if self._is(item) else None) if x]
        except KubernetesError as error:
            if error.status != 403:
                raise
            return f"{self.title} may not be running ({error})"
        if any((each.get("status") or {}).get("readyReplicas") for each in found):
            return ""
        return (
            f"{self.title} is not running ({_state(found[0]) if found else f'no Deployment of {self.chart} was found'})"
        )

    def _is(self, deployment: Json) -> bool:
        metadata, containers = deployment["metadata"], deployment["spec"]["template"]["spec"]["containers"]
        return (
            metadata["name"].endswith(self.chart)  # Helm puts the release's name in front.
            or (metadata.get("labels") or {}).get("app.kubernetes.io/name") == self.chart
            or any(f"/{self.image}{mark}" in each.get("image", "") for each in containers for mark in ":@")
        )


LOAD_BALANCER = Controller(
    "the AWS Load Balancer Controller", "aws-load-balancer-controller", "aws-load-balancer-controller"
)
KARPENTER = Controller("Karpenter", "karpenter", "karpenter/controller")


def stalled(found: Removal, fault: str, consequence: str) -> Removal:
    """The removal as it is while its controller has this fault, if it has one."""
    return replace(found, action=replace(found.action, summary=consequence), stalled_by=fault) if fault else found


def _state(deployment: Json) -> str:
    metadata, wanted = deployment["metadata"], deployment["spec"].get("replicas", 1)
    state = f"has 0 of {wanted} pods ready" if wanted else "is scaled to 0"
    return f"Deployment {metadata['namespace']}/{metadata['name']} {state}"
