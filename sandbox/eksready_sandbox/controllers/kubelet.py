"""Kubelets that run no containers, but report on pods as if they did."""

import time
import zlib
from collections import defaultdict
from datetime import UTC, datetime

from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.credentials import crash_reason
from eksready_sandbox.controllers.node_shapes import ready_condition
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import MERGE, STRATEGIC
from eksready_sandbox.kube.objects import condition, is_ready, pod_path, timestamp

_HEARTBEAT = 10
_LONGEST_BACK_OFF = 300


class Kubelets:
    """The kubelets of all the nodes that the sandbox registered in one cluster."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._heartbeats: dict[str, float] = {}
        self._next_restart: dict[str, float] = {}

    def reconcile(self) -> None:
        context = self._context
        pods: dict[str, list[Json]] = defaultdict(list)
        for pod in context.pods.all():
            pods[pod["spec"].get("nodeName")].append(pod)
        for name, host in context.hosts.items():
            node = context.nodes.get(name)
            if node is None:
                continue
            self._heartbeat(node)
            running = {pod["spec"].get("serviceAccountName") for pod in pods[name] if is_ready(pod)}
            # The CNI's files stay on the node, so it stays Ready when aws-node is replaced.
            if not is_ready(node) and ("aws-node" in running or host.machine is None):
                patch = {"status": {"conditions": [ready_condition(ready=True)]}}
                node = context.kube.request("PATCH", f"/api/v1/nodes/{name}/status", patch, STRATEGIC)
                context.nodes.put(node)
            for pod in pods[name]:
                if "deletionTimestamp" in pod["metadata"]:
                    if pod["metadata"].get("deletionGracePeriodSeconds"):
                        context.remove_pod(pod)
                elif dig(pod, "status", "phase") not in ("Succeeded", "Failed"):
                    self._run(pod, node, host, running)

    def _heartbeat(self, node: Json) -> None:
        name, uid = node["metadata"]["name"], node["metadata"]["uid"]
        if time.monotonic() < self._heartbeats.get(uid, 0):
            return
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid}
        renewed = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        lease = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": name, "namespace": "kube-node-lease", "ownerReferences": [owner]},
            "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": renewed},
        }
        self._context.kube.apply(lease, "kubelet")
        self._heartbeats[uid] = time.monotonic() + _HEARTBEAT

    def _run(self, pod: Json, node: Json, host: Host, neighbours: set[str]) -> None:
        uid, container = pod["metadata"]["uid"], dig(pod, "status", "containerStatuses", default=[{}])[0]
        waiting, restarts = dig(container, "state", "waiting", "reason"), container.get("restartCount", 0)
        if not container and not pod["spec"].get("hostNetwork") and not is_ready(node):
            self._report(pod, node, {"state": {"waiting": {"reason": "ContainerCreating"}}, "restartCount": 0})
        elif waiting == "ContainerCreating" and not is_ready(node):
            return
        elif reason := crash_reason(self._context, pod, host, neighbours):
            if waiting != "CrashLoopBackOff" or time.monotonic() >= self._next_restart.get(uid, 0):
                back_off = min(10 * 2**restarts, _LONGEST_BACK_OFF)
                message = f"back-off {back_off}s restarting failed container"
                ended = {"exitCode": 1, "reason": "Error", "message": reason, "finishedAt": timestamp()}
                state = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
                self._report(
                    pod, node, {"state": state, "lastState": {"terminated": ended}, "restartCount": restarts + 1}
                )
                self._next_restart[uid] = time.monotonic() + back_off
        elif not is_ready(pod):
            # A real kubelet would sit out the back-off first.
            self._report(pod, node, {"state": {"running": {"startedAt": timestamp()}}, "restartCount": restarts})

    def _report(self, pod: Json, node: Json, container: Json) -> None:
        ready, now = "running" in container["state"], timestamp()
        started = ready or "lastState" in container
        truths = {"PodReadyToStartContainers": started, "Initialized": True, "ContainersReady": ready, "Ready": ready}
        conditions = [c for c in dig(pod, "status", "conditions", default=[]) if c["type"] not in truths]
        for kind, truth in truths.items():
            old = condition(pod, kind)
            new = {"type": kind, "status": str(truth), "lastTransitionTime": now}
            conditions.append(old if old.get("status") == str(truth) else new)
        node_address = node["status"]["addresses"][0]["address"]
        status = {
            "phase": "Running" if started else "Pending",
            "conditions": conditions,
            "hostIP": node_address,
            "hostIPs": [{"ip": node_address}],
            "startTime": dig(pod, "status", "startTime", default=now),
            "containerStatuses": [
                {
                    "name": each["name"],
                    "image": each["image"],
                    "imageID": "",
                    "ready": ready,
                    "started": ready,
                    **container,
                }
                for each in pod["spec"]["containers"]
            ],
        }
        if started:
            number = zlib.crc32(pod["metadata"]["uid"].encode())
            own_address = f"100.{64 + number % 64}.{(number >> 8) % 256}.{(number >> 16) % 254 + 1}"
            address = node_address if pod["spec"].get("hostNetwork") else own_address
            status |= {"podIP": address, "podIPs": [{"ip": address}]}
        patch = {"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status}
        kube = self._context.kube
        self._context.pods.put(kube.request("PATCH", f"{pod_path(pod)}/status", patch, MERGE, fieldManager="kubelet"))
