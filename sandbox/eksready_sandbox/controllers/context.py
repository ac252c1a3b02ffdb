"""What the controllers of one cluster share."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from eksready_sandbox.aws.fleet import Group, Machine
from eksready_sandbox.aws.reach import Interface
from eksready_sandbox.eks.state import Cluster
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import MERGE, Kube
from eksready_sandbox.kube.mirror import Mirror
from eksready_sandbox.kube.objects import node_path, pod_path, timestamp
from eksready_sandbox.settings import Settings
from eksready_sandbox.world import World


@dataclass(frozen=True)
class Host:
    """What is behind a node that the sandbox registered. Nodes made by anyone else are left alone."""

    machine: Machine | None = None
    """None on Fargate."""
    role: str | None = None
    """On Fargate, the pod execution role."""
    claimed: bool = False
    """Whether a NodeClaim asked for it."""
    auto: bool = False
    """Auto Mode has networking and Pod Identity built in."""
    interface: Interface | None = None
    """Only on Fargate. The fleet has an instance's."""
    pod: str | None = None
    """On Fargate, the UID of the pod that it was made for."""
    images: set[str] = field(default_factory=set)
    """Those that it has pulled."""
    running: set[str] = field(default_factory=set)
    """The service accounts of its ready pods."""


class Context:
    """One cluster's EKS state, and its Kubernetes objects."""

    def __init__(self, world: World, cluster: Cluster, kube: Kube, stopped: threading.Event) -> None:
        mirror = self.mirror
        self._stopped = stopped
        self._warnings: dict[tuple[str, str], str] = {}
        self.world = world
        self.cluster = cluster
        self.kube = kube
        self.nodes = mirror("/api/v1/nodes")
        self.pods = mirror("/api/v1/pods")
        self.namespaces = mirror("/api/v1/namespaces")
        self.system_config_maps = mirror("/api/v1/namespaces/kube-system/configmaps")
        self.workloads = {kind: mirror(f"/apis/apps/v1/{kind.lower()}s") for kind in ("Deployment", "DaemonSet")}
        self.hosts: dict[str, Host] = {}
        """By node name."""
        self.logged: set[str] = set()
        """The lines that controllers' pods have written to the server's log."""
        self.groups: list[Group] = []
        """The region's Auto Scaling groups, read once in each round."""

    @property
    def settings(self) -> Settings:
        return self.world.settings

    def mirror(self, path: str) -> Mirror:
        """Start following one kind of object."""
        return Mirror(self.kube, path, self.cluster.changed, self._stopped)

    def node_of(self, machine: Machine) -> Json | None:
        """An instance's node. The name alone will not do, since a new instance can get the address of an old one."""
        node = self.nodes.get(machine.dns_name)
        return node if dig(node, "spec", "providerID") == machine.provider_id else None

    def set_finalizer(self, path: str, item: Json, finalizer: str, *, present: bool) -> Json:
        """Add or remove a finalizer, and return the object. It fails if the object has changed."""
        others = [each for each in item["metadata"].get("finalizers", []) if each != finalizer]
        metadata = {
            "resourceVersion": item["metadata"]["resourceVersion"],
            "finalizers": [*others, finalizer] if present else others,
        }
        return self.kube.request("PATCH", path, {"metadata": metadata}, MERGE)

    def add_node(self, node: Json, host: Host) -> None:
        """Register a node."""
        self.nodes.put(self.kube.request("POST", "/api/v1/nodes", node, fieldManager="kubelet"))
        self.hosts[node["metadata"]["name"]] = host

    def edit_node(self, node: Json, *, taints: list[Json], labels: Mapping[str, str | None] | None = None) -> None:
        """Replace a node's taints and merge labels. It fails if the node has changed, so no one's taint is lost."""
        metadata = {"resourceVersion": node["metadata"]["resourceVersion"], "labels": labels or {}}
        patch = {"metadata": metadata, "spec": {"taints": taints}}
        self.nodes.put(self.kube.request("PATCH", node_path(node), patch, MERGE))

    def remove_node(self, name: str) -> None:
        """Delete a node and its pods at once. Kubernetes would take a minute to collect the pods."""
        self.kube.delete(f"/api/v1/nodes/{name}")
        for pod in self.kube.request("GET", "/api/v1/pods", fieldSelector=f"spec.nodeName={name}")["items"]:
            self.remove_pod(pod)
        del self.hosts[name]

    def warn(self, item: Json, reason: str, message: str, source: str = "kubelet") -> None:
        """Record a warning about a pod, or an object that names its kind. Another for the same reason replaces it."""
        key = (item["metadata"]["uid"], reason)
        if self._warnings.get(key) == message:
            return
        subject = {part: item["metadata"][part] for part in ("name", "namespace", "uid")}
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{subject['uid']}.{reason.lower()}", "namespace": subject["namespace"]},
            "involvedObject": {"apiVersion": item.get("apiVersion", "v1"), "kind": item.get("kind", "Pod"), **subject},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": source, "host": item["spec"].get("nodeName", "")},
            "count": 1,
            "firstTimestamp": timestamp(),
            "lastTimestamp": timestamp(),
        }
        self.kube.apply(event, "kubelet")
        self._warnings[key] = message

    def remove_pod(self, pod: Json) -> None:
        """Delete a pod with no grace period."""
        self.kube.delete(pod_path(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}})
