"""Fills a cluster with nodes and pods. The real controllers make and place the pods, and this plays the kubelets."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypeVar

from bench.clusters import wait
from bench.kube import Json, Kube

T = TypeVar("T")

NODES, PODS = 1000, 10_000
NAMESPACES = tuple(f"team-{number}" for number in range(100))

_DAEMONS = 2
"""aws-node and kube-proxy."""
_SIZE = {"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "58"}
_CONTAINER = {
    "name": "main",
    "image": "registry.invalid/app:1.0.0",
    "ports": [{"name": "http", "containerPort": 8080}],
    "env": [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(8)],
    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
    "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
}


def add_nodes(kube: Kube) -> None:
    # It is the sandbox's, and would cost more than all else in the making of each pod.
    kube.request("DELETE", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/pod-identity-webhook")
    _each(range(NODES), lambda number: kube.request("POST", "/api/v1/nodes", _node(number)))
    start_pods(kube, NODES * _DAEMONS)


def add_pods(kube: Kube) -> None:
    """Up to ``PODS``: a Deployment and a budget in each namespace."""
    share, rest = divmod(PODS - _count(kube), len(NAMESPACES))
    for index, name in enumerate(NAMESPACES):
        kube.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        kube.deploy(name, "web", share + (index < rest), {"containers": [_CONTAINER]})
        spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
        kube.request("POST", budgets_of(name), {"metadata": {"name": "web"}, "spec": spec})
    start_pods(kube, PODS)


def budgets_of(namespace: str) -> str:
    return f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"


def start_pods(kube: Kube, expected: int) -> None:
    def all_run() -> bool:
        time.sleep(2)
        made = _count(kube) >= expected
        pending = kube.items("/api/v1/pods?fieldSelector=status.phase=Pending")
        _each((pod for pod in pending if "nodeName" in pod["spec"]), lambda pod: report(kube, pod, ready=True))
        return made and not pending

    wait(all_run, f"{expected} pods", 1200)


def report(kube: Kube, pod: Json, *, ready: bool) -> None:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    truths = {"Initialized": True, "PodScheduled": True, "ContainersReady": ready, "Ready": ready}
    state = {"running": {"startedAt": now}} if ready else {"waiting": {"reason": "CrashLoopBackOff"}}
    container = {"imageID": "sha256:" + "0" * 64, "ready": ready, "restartCount": 0 if ready else 9, "state": state}
    status = {
        "phase": "Running",
        "startTime": now,
        "conditions": [{"type": kind, "status": str(x), "lastTransitionTime": now} for kind, x in truths.items()],
        "containerStatuses": [{"name": x["name"], "image": x["image"], **container} for x in pod["spec"]["containers"]],
    }
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}/status"
    kube.request("PATCH", path, {"status": status})


def _count(kube: Kube) -> int:
    page = kube.request("GET", "/api/v1/pods?limit=1")
    return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))


def _each(items: Iterable[T], act: Callable[[T], object]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(act, items))


def _node(number: int) -> Json:
    name, zone = f"node-{number}", f"us-east-1{'abc'[number % 3]}"
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": "m6i.2xlarge",
        "topology.kubernetes.io/region": "us-east-1",
        "topology.kubernetes.io/zone": zone,
    }
    truths = {"MemoryPressure": False, "DiskPressure": False, "PIDPressure": False, "Ready": True}
    images = (f"registry.invalid/image-{each}" for each in range(20))
    status = {
        "capacity": _SIZE,
        "allocatable": _SIZE,
        "conditions": [{"type": kind, "status": str(x)} for kind, x in truths.items()],
        "images": [{"names": [f"{x}@sha256:{'0' * 64}", f"{x}:1.0.0"], "sizeBytes": 10**8} for x in images],
    }
    spec = {"providerID": f"aws:///{zone}/i-{number:017x}"}
    return {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status}


def renew_leases(kube: Kube) -> None:
    """Without a sign of life, the node controller gives up on a node after ten minutes."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
    kube.request("DELETE", leases)
    spec = {"renewTime": now}
    _each(range(NODES), lambda x: kube.request("POST", leases, {"metadata": {"name": f"node-{x}"}, "spec": spec}))
