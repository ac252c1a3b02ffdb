"""Turns an add-on and its configuration into Kubernetes objects."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from eksready_sandbox.addons.catalogue import workloads_of
from eksready_sandbox.addons.spec import EVERYTHING, Workload
from eksready_sandbox.environment import REGION
from eksready_sandbox.json_types import Json, dig, without_none

COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"
TOLERATIONS = ".spec.template.spec.tolerations"
REPLICAS = ".spec.replicas"
_COREFILE = """\
.:53 {
    errors
    health
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa
    forward . /etc/resolv.conf
    cache 30
    loop
    reload
}
"""


@dataclass(frozen=True)
class Release:
    """All that an add-on's objects depend on."""

    name: str
    version: str
    namespace: str = "kube-system"
    values: Json = field(default_factory=dict)
    role: str | None = None
    """For IRSA."""
    identities: Mapping[str, str] = field(default_factory=dict)
    """The add-on's own Pod Identity roles, by service account."""
    prefers_ec2: bool = False
    """Without `computeType`, CoreDNS has the annotation that keeps it off Fargate, as it did until 2024."""
    region: str = REGION


@dataclass(frozen=True)
class Manifest:
    """An object, and which of its tolerations and replicas are only defaults."""

    body: Json
    defaulted: tuple[str, ...] = ()


def render(release: Release) -> list[Manifest]:
    """The objects in the order to apply them."""
    workloads = [x for x in workloads_of(release.name) if not x.switch or dig(release.values, *x.switch) is not False]
    with_iam = {workload.service_account for workload in workloads if workload.policies is not None}
    manifests = []
    for account in dict.fromkeys(workload.service_account for workload in workloads):
        body = _object(release, "v1", "ServiceAccount", account)
        if release.role and account in with_iam:
            body["metadata"]["annotations"] = {ROLE_ANNOTATION: release.role}
        manifests.append(Manifest(body))
    for workload in workloads:
        manifests += _workload_objects(release, workload)
    return manifests


def _object(release: Release, api_version: str, kind: str, name: str, **content: object) -> Json:
    labels = {"app.kubernetes.io/managed-by": "EKS", "app.kubernetes.io/instance": release.name}
    metadata = {"name": name, "namespace": release.namespace, "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def _workload_objects(release: Release, workload: Workload) -> Iterator[Manifest]:
    section = dig(release.values, *workload.section, default={})
    values = without_none({key: section.get(key) for key in workload.keys})
    if values.get("kind") == "Deployment":
        workload = replace(workload, replicas=1)
    if workload.inherits_tolerations and "tolerations" in release.values:
        values.setdefault("tolerations", release.values["tolerations"])
    selector = {"matchLabels": dict(workload.labels) or {"app.kubernetes.io/name": workload.name}}
    annotations = dict(section.get("podAnnotations") or {})
    if "corefile" in workload.keys:
        corefile = values.get("corefile") or _COREFILE
        yield Manifest(_object(release, "v1", "ConfigMap", workload.name, data={"Corefile": corefile}))
    if "computeType" in workload.keys and (values.get("computeType") or release.prefers_ec2):
        annotations[COMPUTE_TYPE] = "fargate" if str(values.get("computeType")).lower() == "fargate" else "ec2"
    identity = [release.role, release.identities.get(workload.service_account)]
    if workload.policies is not None and any(identity):
        # Credentials are injected when a pod is created, so a change of identity has to replace the pods.
        annotations["eks.amazonaws.com/identity"] = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
    labels = {**(section.get("podLabels") or {}), "app.kubernetes.io/name": workload.name, **selector["matchLabels"]}
    metadata = without_none({"labels": labels, "annotations": annotations or None})
    spec: Json = {"selector": selector, "template": {"metadata": metadata, "spec": _pod(release, workload, values)}}
    defaulted = [] if "tolerations" in values else [TOLERATIONS]

    replicas = int(values.get("replicaCount", values.get("replicas", workload.replicas)) or 0)
    if workload.replicas is None:
        spec["updateStrategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "50%"}}
    else:
        spec |= {"replicas": replicas, "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1}}}
        defaulted += [] if values.keys() & {"replicaCount", "replicas"} else [REPLICAS]
    body = _object(
        release, "apps/v1", "DaemonSet" if workload.replicas is None else "Deployment", workload.name, spec=spec
    )
    body["metadata"]["labels"] |= {"app.kubernetes.io/name": workload.name, **workload.labels}
    yield Manifest(body, tuple(defaulted))

    if workload.aggregated_api:
        yield from _aggregated_api(release, workload.name, selector["matchLabels"], *workload.aggregated_api)

    budget = values.get("podDisruptionBudget", {})
    if workload.budget and budget.get("enabled", workload.budget_by_default):
        limit = without_none({key: budget.get(key) for key in ("minAvailable", "maxUnavailable")})
        if not limit:
            limit = (
                {"minAvailable": 2} if workload.name == "ebs-csi-controller" and replicas > 2 else {"maxUnavailable": 1}
            )
        yield Manifest(
            _object(release, "policy/v1", "PodDisruptionBudget", workload.budget, spec={"selector": selector, **limit})
        )


def _aggregated_api(
    release: Release, name: str, labels: Json, group: str, version: str, port: int
) -> Iterator[Manifest]:
    ports = [{"name": "https", "port": 443, "protocol": "TCP", "targetPort": port}]
    yield Manifest(_object(release, "v1", "Service", name, spec={"selector": labels, "ports": ports}))
    spec = {
        "group": group,
        "version": version,
        "service": {"name": name, "namespace": release.namespace, "port": 443},
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    body = _object(release, "apiregistration.k8s.io/v1", "APIService", f"{version}.{group}", spec=spec)
    del body["metadata"]["namespace"]
    yield Manifest(body)


def _pod(release: Release, workload: Workload, values: Json) -> Json:
    tolerations = values.get("tolerations", list(workload.tolerations))
    if "tolerateAllTaints" in workload.keys:
        tolerations = [EVERYTHING] if values.get("tolerateAllTaints", True) else values.get("tolerations", [])
    cpu, memory = workload.requests
    resources = values.get("resources", {})
    mount = {"name": "config-volume", "mountPath": "/etc/coredns"}
    container = {
        "name": workload.name,
        # Only ever text: the kubelets work out whether a pull would succeed, and make none.
        "image": f"602401143452.dkr.ecr.{release.region}.amazonaws.com/eks/{workload.name}:{release.version}",
        "resources": resources | {"requests": {"cpu": cpu, "memory": memory, **(resources.get("requests") or {})}},
        "env": [{"name": name, "value": str(value)} for name, value in values.get("env", {}).items()] or None,
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8181}} if "corefile" in workload.keys else None,
        "volumeMounts": [mount] if "corefile" in workload.keys else None,
        "ports": workload.aggregated_api
        and [{"name": "https", "containerPort": workload.aggregated_api[2], "protocol": "TCP"}],
        "securityContext": {"privileged": True} if workload.privileged else None,
    }
    corefile = {"name": workload.name, "items": [{"key": "Corefile", "path": "Corefile"}]}
    priority = "system-node-critical" if workload.replicas is None else "system-cluster-critical"
    return without_none(
        {
            "serviceAccountName": workload.service_account,
            "priorityClassName": priority if release.namespace == "kube-system" else None,
            "hostNetwork": workload.host_network or None,
            "tolerations": tolerations,
            "nodeSelector": {**workload.selector, **values.get("nodeSelector", {})} or None,
            "affinity": _affinity(workload) | values.get("affinity", {}),
            "containers": [without_none(container)],
            "volumes": [{"name": "config-volume", "configMap": corefile}] if "corefile" in workload.keys else None,
        }
    )


def _affinity(workload: Workload) -> Json:
    rules = (
        ("kubernetes.io/os", "In", ("linux",)),
        ("kubernetes.io/arch", "In", ("amd64", "arm64")),
        (COMPUTE_TYPE, "NotIn", workload.not_on),
        ("node.kubernetes.io/instance-type", "In", workload.only_instance_types),
    )
    expressions = [
        {"key": key, "operator": operator, "values": list(values)} for key, operator, values in rules if values
    ]
    required = {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
    affinity: Json = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    if workload.replicas is not None:
        apart = {
            "labelSelector": {"matchLabels": {"app.kubernetes.io/name": workload.name}},
            "topologyKey": "kubernetes.io/hostname",
        }
        preferred = [{"weight": 100, "podAffinityTerm": apart}]
        affinity["podAntiAffinity"] = {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
    return affinity
