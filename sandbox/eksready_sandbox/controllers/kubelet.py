"""Kubelets that run no containers, but report on pods as if they did."""

import math
import re
import time
import zlib
from collections import defaultdict
from datetime import UTC, datetime

from eksready_sandbox.controllers import coredns
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.crashes import crash
from eksready_sandbox.controllers.instances import api_failure
from eksready_sandbox.controllers.node_shapes import ready_condition
from eksready_sandbox.controllers.processes import KARPENTER, program_of
from eksready_sandbox.controllers.pulls import pull_failure
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.karpenter.kinds import CLAIMS
from eksready_sandbox.kube.client import MERGE, STRATEGIC, KubeError
from eksready_sandbox.kube.objects import (
    condition,
    is_deleted,
    is_job,
    is_ready,
    node_path,
    pod_path,
    taints_of,
    timestamp,
)

_HEARTBEAT = 10
_TAINT_RETRY = 1
_LONGEST_BACK_OFF = 300
_CREATING: Json = {"state": {"waiting": {"reason": "ContainerCreating"}}, "restartCount": 0}
_SILENT = {"status": "Unknown", "reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status."}
_NO_ADDRESS = (
    "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox: "
    'plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
)
_NOT_LISTENING = "Readiness probe failed: GET /ready on port 8181: connect: connection refused"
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
        self._networked: set[str] = set()
        """The nodes that have a CNI, by UID."""
        self._cut_off: dict[str, float] = {}
        """Since when each node has been unable to use the API server, by its UID."""
        self._next_taint_removal: dict[str, float] = {}
        """By pod, for the drivers whose last try was refused."""

    def reconcile(self) -> None:
        context = self._context
        pods: dict[str, list[Json]] = defaultdict(list)
        for pod in context.pods.all():
            pods[pod["spec"].get("nodeName")].append(pod)
        for name, host in context.hosts.items():
            node = context.nodes.get(name)
            if node is None or self._is_cut_off(node, host, pods[name]):
                continue
            self._heartbeat(node)
            host.running.clear()
            host.running.update(pod["spec"].get("serviceAccountName") for pod in pods[name] if is_ready(pod))
            # The CNI's files stay on the node, so it stays Ready when aws-node is replaced.
            if "aws-node" in host.running or host.machine is None or host.auto or is_ready(node):
                self._networked.add(node["metadata"]["uid"])
            has_network = node["metadata"]["uid"] in self._networked
            if condition(node, "Ready").get("status") != str(has_network):
                node = self._set_ready(node, ready_condition(ready=has_network))
                if host.machine and has_network and not host.auto:
                    context.world.leaks.clusters[host.machine.id] = context.cluster.name
            if host.machine:
                started = [pod for pod in pods[name] if dig(pod, "status", "phase") == "Running"]
                context.world.addresses.hold(host.machine, sum(map(self._needs_address, started)))
            for pod in pods[name]:
                if is_deleted(pod):
                    if pod["metadata"].get("deletionGracePeriodSeconds"):
                        context.remove_pod(pod)
                elif dig(pod, "status", "phase") not in ("Succeeded", "Failed"):
                    self._run(pod, node, host)

    def _is_cut_off(self, node: Json, host: Host, pods: list[Json]) -> bool:
        """A kubelet without the API server reports nothing. In time, this does what the node controller would."""
        context, uid = self._context, node["metadata"]["uid"]
        failure = api_failure(context, host)
        if failure is None:
            self._cut_off.pop(uid, None)
            return False
        if time.monotonic() - self._cut_off.setdefault(uid, time.monotonic()) < context.settings.node_grace:
            return True
        if condition(node, "Ready").get("status") != "Unknown":
            self._set_ready(node, ready_condition(ready=False) | _SILENT)
        not_ready = {
            "status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": timestamp()}]}
        }
        for pod in filter(is_ready, pods):
            context.pods.put(context.kube.request("PATCH", f"{pod_path(pod)}/status", not_ready, STRATEGIC))
        return True

    def _set_ready(self, node: Json, ready: Json) -> Json:
        path = f"{node_path(node)}/status"
        node = self._context.kube.request("PATCH", path, {"status": {"conditions": [ready]}}, STRATEGIC)
        self._context.nodes.put(node)
        return node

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

    def _run(self, pod: Json, node: Json, host: Host) -> None:
        uid, container = pod["metadata"]["uid"], dig(pod, "status", "containerStatuses", default=[{}])[0]
        waiting, restarts = dig(container, "state", "waiting", "reason"), container.get("restartCount", 0)
        if not container and not pod["spec"].get("hostNetwork") and not is_ready(node):
            self._report(pod, node, _CREATING)
        elif waiting == "ContainerCreating" and not is_ready(node):
            return
        elif dig(pod, "status", "phase") != "Running" and coredns.lacks_volume(self._context, pod):
            if not container:
                self._report(pod, node, _CREATING)
                self._context.warn(pod, "FailedMount", coredns.NOT_MOUNTED)
        elif (missing := self._missing_image(pod, host)) is not None:
            image, cause = missing
            message = f'Back-off pulling image "{image}": ErrImagePull: {cause}'
            if dig(container, "state", "waiting", "message") != message:
                self._context.warn(pod, "Failed", f'Failed to pull image "{image}": {cause}')
                state = {"waiting": {"reason": "ImagePullBackOff", "message": message}}
                self._report(pod, node, {"state": state, "restartCount": restarts})
        elif dig(pod, "status", "phase") != "Running" and not self._gets_address(pod, host):
            if uid not in self._without_address:
                self._report(pod, node, _CREATING)
                self._context.warn(pod, "FailedCreatePodSandBox", _NO_ADDRESS)
                self._without_address.add(uid)
        elif exited := crash(self._context, pod, host):
            if exited.event:
                self._context.warn(pod, *exited.event)
            is_news = dig(container, "lastState", "terminated", "message") != exited.message
            if waiting != "CrashLoopBackOff" or is_news or time.monotonic() >= self._next_restart.get(uid, 0):
                back_off = min(10 * 2**restarts, _LONGEST_BACK_OFF)
                message = f"back-off {back_off}s restarting failed container"
                ended = {"exitCode": 1, "reason": "Error", "message": exited.message, "finishedAt": timestamp()}
                state = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
                self._report(
                    pod, node, {"state": state, "lastState": {"terminated": ended}, "restartCount": restarts + 1}
                )
                self._next_restart[uid] = time.monotonic() + back_off
        elif self._has_finished(pod, container):
            ended = {"exitCode": 0, "reason": "Completed", "finishedAt": timestamp(), **container["state"]["running"]}
            self._report(pod, node, {"state": {"terminated": ended}, "restartCount": restarts})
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

    def _has_finished(self, pod: Json, container: Json) -> bool:
        if not (since := dig(container, "state", "running", "startedAt")) or not is_job(pod):
            return False
        return time.time() - datetime.fromisoformat(since).timestamp() >= self._context.settings.job_duration

    def _missing_image(self, pod: Json, host: Host) -> tuple[str, str] | None:
        """Pull what the node lacks. Returns the first image that does not come, and why."""
        for container in [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]:
            if (image := container["image"]) not in host.images:
                if cause := pull_failure(self._context, host, image):
                    return image, cause
                host.images.add(image)
        return None

    def _needs_address(self, pod: Json) -> bool:
        return not self._context.cluster.is_ipv6 and not pod["spec"].get("hostNetwork")

    def _gets_address(self, pod: Json, host: Host) -> bool:
        return host.machine is None or not self._needs_address(pod) or self._context.world.addresses.take(host.machine)

    def _probe_failure(self, pod: Json) -> str | None:
        if not is_ready(pod) and program_of(pod) == KARPENTER:
            has_kinds = self._context.kube.find(CLAIMS) is not None
            return None if has_kinds else "Readiness probe failed: HTTP probe failed with statuscode: 500"
        if pod["spec"].get("serviceAccountName") != "coredns":
            return None
        # Only the `ready` plugin answers the probe, and CoreDNS reloads its Corefile while it runs.
        corefile = coredns.corefile_of(self._context, pod)
        if corefile is None or coredns.parse_error(corefile):
            # It keeps what it had loaded.
            return None if is_ready(pod) or corefile is None else _NOT_LISTENING
        return None if re.search(r"^\s*ready\b", corefile, re.MULTILINE) else _NOT_LISTENING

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
        completed = "terminated" in container["state"]
        started = running or completed or "lastState" in container
        truths = {"PodReadyToStartContainers": started, "Initialized": True, "ContainersReady": ready, "Ready": ready}
        conditions = [c for c in dig(pod, "status", "conditions", default=[]) if c["type"] not in truths]
        for kind, truth in truths.items():
            old = condition(pod, kind)
            new = {"type": kind, "status": str(truth), "lastTransitionTime": now}
            conditions.append(old if old.get("status") == str(truth) else new)
        node_address = node["status"]["addresses"][0]["address"]
        status = {
            "phase": "Succeeded" if completed else "Running" if started else "Pending",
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
