"""Whether the control plane's call to a pod, for a webhook or an aggregated API, is answered."""

import time

from eksready_sandbox.controllers import paths
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import MERGE
from eksready_sandbox.kube.pod_network import Port

_API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"


class Listeners:
    """The pods of one cluster, as its control plane finds them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._called: dict[tuple[str, int], bool] = {}
        """Whether each node's port that has been called could be reached."""

    def probe(self, address: str, port: int) -> Port:
        """What the control plane meets at a pod's address and port.

        It takes no lock of the cluster's, since a controller's own request may be what waits for the answer.
        """
        context = self._context
        nodes = (pod["spec"]["nodeName"] for pod in context.pods.all() if _listens(pod, address, port))
        if (node := next(nodes, "")) not in context.hosts:
            return Port.CLOSED
        is_reached = self._is_reached(node, port)
        self._called.setdefault((node, port), is_reached)
        return Port.OPEN if is_reached else Port.FILTERED

    def secrets(self, namespace: str) -> list[Json]:
        """Those in which a pod may keep its certificate."""
        path = f"/api/v1/namespaces/{namespace}/secrets"
        return list(self._context.kube.request("GET", path, fieldSelector="type!=helm.sh/release.v1")["items"])

    def reconcile(self) -> None:
        """Have the API server check its aggregated APIs when a path changes. By itself it takes up to 30 seconds."""
        now = {call: self._is_reached(*call) for call in list(self._called)}
        if now.items() <= self._called.items():
            return
        self._called.update(now)
        kube, touch = self._context.kube, {"metadata": {"annotations": {"sandbox/path-changed": str(time.time())}}}
        for each in kube.request("GET", _API_SERVICES)["items"]:
            if each["spec"].get("service"):
                kube.request("PATCH", f"{_API_SERVICES}/{each['metadata']['name']}", touch, MERGE)

    def _is_reached(self, node: str, port: int) -> bool:
        host = self._context.hosts.get(node)
        return host is not None and paths.is_reached(self._context, host, port)


def _listens(pod: Json, address: str, port: int) -> bool:
    """A pod on the host's network shares its address with the kubelet, so it has only the ports that it declares."""
    if dig(pod, "status", "podIP") != address:
        return False
    declared = (each["containerPort"] for container in pod["spec"]["containers"] for each in container.get("ports", []))
    return not pod["spec"].get("hostNetwork") or port in declared
