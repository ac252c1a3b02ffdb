"""Drains nodes through the eviction API, so that real disruption budgets decide."""

import time

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import MERGE, KubeError
from eksready_sandbox.kube.objects import is_daemon, is_deleted, node_path, pod_path

_RETRY = 1


class Drainer:
    """Does one round of a drain at each call."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._next_try: dict[str, float] = {}

    def cordon(self, node: Json, *, cordoned: bool = True) -> None:
        """Close a node to new pods, or open it again."""
        if node["spec"].get("unschedulable", False) != cordoned:
            path, patch = node_path(node), {"spec": {"unschedulable": cordoned}}
            self._context.nodes.put(self._context.kube.request("PATCH", path, patch, MERGE))

    def drain(self, node: Json | None) -> bool:
        """Cordon a node and evict what may be evicted. True once only DaemonSets' pods are left."""
        if node is None:
            return True
        self.cordon(node)
        pods = [
            pod
            for pod in self._context.pods.all()
            if pod["spec"].get("nodeName") == node["metadata"]["name"]
            and not is_daemon(pod)
            and dig(pod, "status", "phase") not in ("Succeeded", "Failed")
        ]
        for pod in pods:
            if not is_deleted(pod) and time.monotonic() >= self._next_try.get(pod["metadata"]["uid"], 0):
                self._evict(pod)
        return not pods

    def _evict(self, pod: Json) -> None:
        self._next_try[pod["metadata"]["uid"]] = time.monotonic() + _RETRY
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
        try:
            self._context.kube.request("POST", f"{pod_path(pod)}/eviction", eviction)
        except KubeError as error:
            # 429: a budget allows no disruption. 500: two budgets cover the pod. 403: its namespace is being deleted.
            if error.code not in (403, 404, 429, 500):
                raise
