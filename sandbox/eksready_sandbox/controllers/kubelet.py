"""Kubelets that run no containers, but report on pods as if they did."""

import math
import re
import time
import zlib
from collections import defaultdict
from datetime import UTC, datetime

from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.credentials import crash_reason
from eksready_sandbox.controllers.node_shapes import ready_condition
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import MERGE, STRATEGIC, KubeError
from eksready_sandbox.kube.objects import condition, is_ready, pod_path, taints_of, timestamp

_HEARTBEAT = 10
_TAINT_RETRY = 1
_LONGEST_BACK_OFF = 300
_CREATING: Json = {"state": {"waiting": {"reason": "ContainerCreating"}}, "restartCount": 0}
_NO_ADDRESS = (
    "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox: "
    'plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
)
# The taint that a CSI driver's node pod removes, by its service account.
_START_UP_TAINTS = {
    "ebs-csi-node-sa": "ebs.csi.aws.com/agent-not-ready",
    "efs-csi-node-sa": "efs.csi.aws.com/agent-not-ready",
}


class Kubelets:
    """The kubelets of all the nodes that the sandbox registered in one cluster."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._heartbeats: dict[str, float] = {}
        self._next_restart: dict[str, float] = {}
        self._without_address: set[str] = set()
        self._next_taint_removal: dict[str, float] = {}
        """By pod, for the drivers whose last try was refused."""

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
                if host.machine:
                    context.world.leaks.clusters[host.machine.id] = context.cluster.name
            if host.machine:
                started = [pod for pod in pods[name] if dig(pod, "status", "phase") == "Running"]
                context.world.addresses.hold(host.machine, sum(map(self._needs_address, started)))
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
            self._report(pod, node, _CREATING)
        elif waiting == "ContainerCreating" and not is_ready(node):
            return
        elif dig(pod, "status", "phase") != "Running" and not self._gets_address(pod, host):
            if uid not in self._without_address:
                self._report(pod, node, _CREATING)
                self._context.warn(pod, "FailedCreatePodSandBox", _NO_ADDRESS)
                self._without_address.add(uid)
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
        else:
            # After a crash, a real kubelet would sit out the back-off first.
            running, failure = dig(container, "state", "running"), self._probe_failure(pod)
            if not running or time.monotonic() >= self._next_taint_removal.get(uid, math.inf):
                self._remove_start_up_taint(pod, node)
            if not running or is_ready(pod) == bool(failure):
                state = {"running": running or {"startedAt": timestamp()}}
                self._report(pod, node, {"state": state, "restartCount": restarts}, ready=not failure)
                if failure:
                    self._context.warn(pod, "Unhealthy", failure)

    def _needs_address(self, pod: Json) -> bool:
        is_ipv4 = self._context.cluster.document["kubernetesNetworkConfig"]["ipFamily"] == "ipv4"
        return is_ipv4 and not pod["spec"].get("hostNetwork")

    def _gets_address(self, pod: Json, host: Host) -> bool:
        return host.machine is None or not self._needs_address(pod) or self._context.world.addresses.take(host.machine)

    def _probe_failure(self, pod: Json) -> str | None:
        if pod["spec"].get("serviceAccountName") != "coredns":
            return None
        # Only the `ready` plugin answers the probe, and CoreDNS reloads its Corefile while it runs.
        config = self._context.system_config_maps.get("coredns", pod["metadata"]["namespace"])
        corefile = dig(config, "data", "Corefile")
        if corefile is None or re.search(r"^\s*ready\b", corefile, re.MULTILINE):
            return None
        return "Readiness probe failed: GET /ready on port 8181: connect: connection refused"

    def _remove_start_up_taint(self, pod: Json, node: Json) -> None:
        """A driver tries until one try succeeds, which finding no taint counts as. Then it never looks again."""
        self._next_taint_removal.pop(pod["metadata"]["uid"], None)
        key = _START_UP_TAINTS.get(pod["spec"].get("serviceAccountName"))
        node = self._context.nodes.get(node["metadata"]["name"]) or node  # Another driver may just have changed it.
        if any(taint["key"] == key for taint in taints_of(node)):
            try:
                self._context.edit_node(node, taints=[taint for taint in taints_of(node) if taint["key"] != key])
            except KubeError as error:
                if error.code == 409:  # The mirror lags. The next round has the node as it is.
                    self._next_taint_removal[pod["metadata"]["uid"]] = 0
                    raise
                self._next_taint_removal[pod["metadata"]["uid"]] = time.monotonic() + _TAINT_RETRY

    def _report(self, pod: Json, node: Json, container: Json, *, ready: bool = False) -> None:
        running, now = "running" in container["state"], timestamp()
        started = running or "lastState" in container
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
                    "started": running,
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
