"""Kubernetes objects, and a connection that serves them from memory."""

from datetime import timedelta
from types import SimpleNamespace

from eksready.clients.kubernetes import KubernetesError
from eksready.model.addons import Addon, AddonSpec, AddonStatus
from tests.support.models import NOW


def addon(name, status="ACTIVE", namespace="", values=None, version="v9.0.0", issues=()):
    state = AddonStatus(status, version, NOW, configuration=values or {}, issues=issues)
    return Addon(
        name,
        name,
        spec=AddonSpec(version=version, configuration=values or {}, namespace=namespace),
        applied=True,
        status=state,
    )


def workload(kind, name, desired, ready, *, namespace="kube-system", eks=None, has_run=True, **pod_spec):
    """`eks` are the fields that EKS owns, if it made the object."""
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name}], **pod_spec}}
    managers = [] if eks is None else [{"manager": "eks", "fieldsV1": {"f:spec": dict.fromkeys(eks, True)}}]
    counts = ("replicas", "updatedReplicas", "desiredNumberScheduled", "updatedNumberScheduled")
    status = dict.fromkeys(counts, desired) | {"readyReplicas": ready, "numberReady": ready}
    status["conditions"] = [{"type": "Progressing", "reason": "NewReplicaSetAvailable"}] * has_run
    return {
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "uid": name, "managedFields": managers},
        "spec": {"replicas": desired, "selector": {"matchLabels": labels}, "template": template},
        "status": status,
    }


def deployment(name, desired=2, ready=None, **more):
    return workload("Deployment", name, desired, desired if ready is None else ready, **more)


def daemon_set(name, desired=1, ready=None, **more):
    return workload("DaemonSet", name, desired, desired if ready is None else ready, **more)


def pod(owner, waiting="", age=timedelta(minutes=1)):
    """Not ready: waiting on a node for that reason, or else refused by the scheduler."""
    name, is_replica = owner["metadata"]["name"], owner["kind"] == "Deployment"
    reference = {"kind": "ReplicaSet", "name": f"{name}-1"} if is_replica else {"kind": owner["kind"], "name": name}
    metadata = {
        "name": f"{name}-pod",
        "namespace": owner["metadata"]["namespace"],
        "uid": f"{name}-pod",
        "labels": {"pod-template-hash": "1"},
        "ownerReferences": [reference],
        "creationTimestamp": (NOW - age).isoformat(),
    }
    refused = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "no nodes available"}]}
    status = {"containerStatuses": [{"state": {"waiting": {"reason": waiting}}}]} if waiting else refused
    spec = owner["spec"]["template"]["spec"] | ({"nodeName": "apps"} if waiting else {})
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def service_account(name):
    return {"kind": "ServiceAccount", "metadata": {"name": name, "namespace": "kube-system"}}


def dns_endpoints(ready):
    metadata = {"namespace": "kube-system", "labels": {"kubernetes.io/service-name": "kube-dns"}}
    return {"kind": "EndpointSlice", "metadata": metadata, "endpoints": [{}] * ready}


def serving(*objects, forbidden=()):
    calls = []

    def read(kind, convert, namespace=None, **_selectors):
        calls.append(kind)
        if kind in forbidden:
            raise KubernetesError(f"Kubernetes answered 403: {kind} is forbidden", 403)
        found = (x for x in objects if x["kind"] == kind and (namespace or None) in (None, x["metadata"]["namespace"]))
        return tuple(map(convert, found))

    def read_metadata(kind, convert, namespace=None, labels=(), **_fields):
        def is_selected(item):
            has = item["metadata"].get("labels", {})
            return all(has.get(key) in ([x] if isinstance(x, str) else x) for key, x in dict(labels).items())

        return tuple(convert(each["metadata"]) for each in read(kind, dict, namespace) if is_selected(each))

    def get(kind, namespace, name):
        return next((each for each in read(kind, dict, namespace) if each["metadata"]["name"] == name), None)

    kubernetes = SimpleNamespace(read=read, read_metadata=read_metadata, get=get, calls=calls)
    return SimpleNamespace(kubernetes=kubernetes, clock=SimpleNamespace(now=lambda: NOW))
