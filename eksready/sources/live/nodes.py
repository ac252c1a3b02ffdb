"""Nodes, node pools and the autoscaler, as Kubernetes shows them."""

from dataclasses import replace
from datetime import datetime, timedelta

from eksready.catalogue import instances
from eksready.catalogue.system_software import BY_HAND
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model import manifests
from eksready.model.cluster import Cluster, Unread
from eksready.model.compute import ACCELERATORS, ANY_SIZE, Node, NodePool, NodePoolStatus
from eksready.model.configuration import lookup
from eksready.model.manifests import Json
from eksready.model.scheduling import Host, Requirement
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live.objects import age_of, condition_of

PROTECTIONS = ("karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled")


def with_nodes(connection: Connection, cluster: Cluster) -> Cluster:
    now = connection.clock.now()
    try:
        nodes = connection.kubernetes.read("Node", lambda item: node_from(item, now))
    except KubernetesError as error:
        return replace(cluster, status=replace(cluster.seen, nodes=Unknown(str(error))))
    cluster = replace(cluster, status=replace(cluster.seen, nodes=nodes))
    try:
        status = connection.kubernetes.get("ConfigMap", "kube-system", "cluster-autoscaler-status")
        cluster = replace(cluster, status=replace(cluster.seen, has_autoscaler_status=status is not None))
        return replace(cluster, node_pools=connection.kubernetes.read("NodePool", lambda item: pool_from(item, now)))
    except KubernetesError as error:
        if error.status == 404:  # Karpenter's resource types are not installed.
            return cluster
        reason = f"an autoscaler may be able to add nodes ({error})"
        seen = replace(cluster.seen, unread=(Unread("node pools", reason),))
        return replace(cluster, status=seen, unseen_compute=reason)


def node_from(item: Json, now: datetime) -> Node:
    metadata, spec = item["metadata"], item.get("spec") or {}
    labels = metadata.get("labels") or {}
    allocatable = (item.get("status") or {}).get("allocatable") or {}
    ready, age = condition_of(item, "Ready"), age_of(metadata.get("creationTimestamp"), now)
    system = (item.get("status") or {}).get("nodeInfo") or {}
    addresses = (item.get("status") or {}).get("addresses") or ()
    is_ready = ready.get("status") == "True"
    return Node(
        name=metadata["name"],
        host=Host(
            name=metadata["name"],
            labels=labels,
            taints=manifests.taints(spec.get("taints")),
            # What other pods use is left out: most add-ons preempt them, and the scheduler says when one cannot.
            free=manifests.resources(allocatable) if allocatable else Unknown("the node has not reported its size"),
            accelerator=any(manifests.quantity(allocatable.get(name, 0)) > 0 for name in ACCELERATORS)
            or instances.describe(labels.get("node.kubernetes.io/instance-type", "")).accelerator,
        ),
        ready=is_ready,
        age=age,
        unready_for=timedelta() if is_ready else age_of(ready.get("lastTransitionTime"), now) if ready else age,
        unready_reason="" if is_ready else ready.get("message") or ready.get("reason") or "no status yet",
        cordoned=bool(spec.get("unschedulable")),
        instance_id=(spec.get("providerID") or "").rpartition("/")[2],
        uid=metadata.get("uid", ""),
        deleting="deletionTimestamp" in metadata,
        protected=any((metadata.get("annotations") or {}).get(key) == "true" for key in PROTECTIONS),
        kubelet=system.get("kubeletVersion", ""),
        os_image=system.get("osImage", ""),
        addresses=tuple(each["address"] for each in addresses if each.get("type") == "InternalIP"),
        labels_by_hand=_labels_by_hand(metadata),
    )


def _labels_by_hand(metadata: Json) -> frozenset[str]:
    entries = (x for x in metadata.get("managedFields") or () if (x.get("manager") or "").startswith(BY_HAND))
    keys = (key for each in entries for key in lookup(each, ("fieldsV1", "f:metadata", "f:labels")) or ())
    return frozenset(key.removeprefix("f:") for key in keys if key != ".")


def pool_from(item: Json, now: datetime) -> NodePool:
    template = (item.get("spec") or {}).get("template") or {}
    spec = template.get("spec") or {}
    labels: dict[str, Maybe[str]] = {
        "karpenter.sh/nodepool": item["metadata"]["name"],
        **((template.get("metadata") or {}).get("labels") or {}),
    }
    for requirement in manifests.requirements(spec.get("requirements")):
        if requirement.operator != "DoesNotExist":
            fixed = requirement.operator == "In" and len(requirement.values) == 1
            labels[requirement.key] = requirement.values[0] if fixed else Unknown("the pool chooses it")
    host = Host(
        name=Unknown("its nodes' names are not known before they start"),
        labels=labels,
        taints=manifests.taints(spec.get("taints")),
        free=ANY_SIZE,
        accelerator=any(map(_demands_accelerator, manifests.requirements(spec.get("requirements")))),
        open_labels=("*kubernetes.io/*", "*k8s.aws/*", "karpenter.sh/*", "eks.amazonaws.com/*", "topology.*"),
    )
    asked = item.get("spec") or {}
    limits = {name: str(limit) for name, limit in (asked.get("limits") or {}).items()}
    pool = NodePool(item["metadata"]["name"], host, asked.get("replicas"), limits, _pool_status(item, now))
    named = spec.get("nodeClassRef") or {}
    return replace(pool, class_kind=named.get("kind", ""), class_name=named.get("name", ""))


def _pool_status(item: Json, now: datetime) -> NodePoolStatus:
    status, ready = item.get("status") or {}, condition_of(item, "Ready")
    used = {name: str(amount) for name, amount in (status.get("resources") or {}).items()}
    return NodePoolStatus(
        ready={"True": True, "False": False}.get(ready.get("status", "")),
        message=ready.get("message") or ready.get("reason") or "",
        age=age_of(item["metadata"].get("creationTimestamp"), now),
        deleting="deletionTimestamp" in item["metadata"],
        nodes=int(manifests.quantity(status.get("nodes") or used.get("nodes", 0))),
        used=used,
    )


def _demands_accelerator(requirement: Requirement) -> bool:
    name = requirement.key.rpartition("/")[2]
    if name.startswith(("instance-gpu-", "instance-accelerator-")):
        return requirement.operator in ("In", "Exists", "Gt")
    # Each value is completed to the name of an instance type.
    ending = {"instance-type": "", "instance-family": ".xlarge", "instance-category": "5.xlarge"}.get(name)
    if ending is None or requirement.operator != "In":
        return False
    return all(instances.describe(value + ending).accelerator for value in requirement.values)
