"""Finds each add-on's Deployments, DaemonSets and pods."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

from eksready.analysis import health, ordering, stuck_nodes
from eksready.catalogue import CATALOGUE, traits_of
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import FIELD_MANAGER, KubernetesError
from eksready.model import configuration, manifests
from eksready.model.addons import DAEMON_SET, DEPLOYMENT, Addon, AddonState, Pod, Workload
from eksready.model.cluster import Cluster
from eksready.model.manifests import Json
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live import redaction
from eksready.sources.live.objects import age_of, condition_of

_EKS_MANAGER = "eks"
_NAME_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/name", "eks.amazonaws.com/component")
_CREDENTIAL_VARIABLES = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_WEB_IDENTITY_TOKEN_FILE")


def with_workloads(connection: Connection, cluster: Cluster) -> Cluster:
    @cache
    def controllers(namespace: str) -> Maybe[list[tuple[str, Json]]]:
        try:
            read = connection.kubernetes.read
            return [(kind, item) for kind in (DEPLOYMENT, DAEMON_SET) for item in read(kind, dict, namespace)]
        except KubernetesError as error:
            return Unknown(str(error))

    awaited, reserved = stuck_nodes.awaiting_drivers(cluster), reserved_names(cluster)

    def complete(addon: Addon, state: AddonState) -> AddonState:
        items = controllers(addon.namespace or traits_of(addon).namespace)
        if isinstance(items, Unknown):
            return replace(state, workloads=items)
        own = [(kind, item) for kind, item in items if belongs(addon, item, reserved)]
        # EKS quotes Kubernetes, whose refusal can repeat a value that was set in the cluster and not through EKS.
        set_there = {secret for _, item in own for secret in redaction.secrets_in(item["spec"]["template"])}
        issues = tuple(redaction.issue_without(set_there, each) for each in state.issues)
        secrets = {*redaction.secrets_in(addon.configuration), *redaction.secrets_in(state.configuration)}
        try:
            found = tuple(with_pods(connection, *each, secrets, always=addon.name in awaited) for each in own)
        except KubernetesError as error:
            return replace(state, issues=issues, workloads=Unknown(str(error)))
        return replace(state, issues=issues, workloads=found)

    return replace(
        cluster, addons=tuple(replace(x, state=complete(x, x.state)) if x.state else x for x in cluster.addons)
    )


def reserved_names(cluster: Cluster) -> frozenset[tuple[str, str]]:
    """The namespace and name of each catalogued workload. In another namespace, the name may be another add-on's."""
    namespaces = {addon.name: addon.namespace for addon in cluster.addons}
    return frozenset(
        (namespaces.get(traits.name) or traits.namespace, workload.name)
        for traits in CATALOGUE.values()
        for workload in traits.workloads
    )


def self_installed(connection: Connection, cluster: Cluster) -> Maybe[tuple[Workload, ...]]:
    needed = {name for addon in cluster.addons for name in ordering.prerequisites(cluster, addon)}
    try:
        return tuple(
            workload_from(traits.kind, item)
            for name in sorted(needed)
            if not cluster.addon(name)
            for traits in traits_of(name).workloads
            for item in connection.kubernetes.read(traits.kind, dict)
            # Helm puts the release's name in front.
            if item["metadata"]["name"].endswith(traits.name)
        )
    except KubernetesError as error:
        return Unknown(str(error))


def corefile(connection: Connection, cluster: Cluster) -> str | None:
    """Read only while CoreDNS is ill. It can differ from the add-on's configuration."""
    addon = cluster.addon("coredns")
    if addon is None or addon.state is None or not health.unhealthy_workloads(addon.state):
        return None
    try:
        item = connection.kubernetes.get("ConfigMap", addon.namespace or "kube-system", "coredns") or {}
    except KubernetesError:
        return None
    return str((item.get("data") or {}).get("Corefile", "")) or None


def belongs(addon: Addon, item: Json, reserved: frozenset[tuple[str, str]]) -> bool:
    """Of a workload in the add-on's namespace."""
    metadata, traits = item["metadata"], traits_of(addon)
    if traits.workload(metadata["name"]):
        return True
    namesake = (metadata["namespace"], metadata["name"]) == (addon.namespace, addon.name)
    if ((metadata["namespace"], metadata["name"]) in reserved and not namesake) or not _fields_of(item, _EKS_MANAGER):
        return False
    labels = metadata.get("labels") or {}
    # Marketplace add-ons are named vendor_product.
    names = {addon.name, addon.name.rpartition("_")[2]}
    if any(labels.get(key) in names for key in _NAME_LABELS) or metadata["name"].startswith(tuple(names)):
        return True
    return bool(metadata["namespace"] != "kube-system")


def _fields_of(item: Json, manager: str) -> list[Json]:
    entries = item["metadata"].get("managedFields") or ()
    return [entry.get("fieldsV1") or {} for entry in entries if entry.get("manager") == manager]


def workload_from(kind: str, item: Json) -> Workload:
    metadata, spec, status = item["metadata"], item["spec"], item.get("status") or {}
    if kind == DEPLOYMENT:
        desired, ready = spec.get("replicas", 1), status.get("readyReplicas", 0)
        behind = status.get("updatedReplicas", 0) < max(desired, status.get("replicas", 0))
    else:
        desired, ready = status.get("desiredNumberScheduled", 0), status.get("numberReady", 0)
        on_delete = (spec.get("updateStrategy") or {}).get("type") == "OnDelete"
        behind = not on_delete and status.get("updatedNumberScheduled", 0) < desired
    tolerations = ("f:spec", "f:template", "f:spec", "f:tolerations")
    return Workload(
        kind=kind,
        name=metadata["name"],
        pod=manifests.pod_spec(metadata["namespace"], spec["template"]),
        desired=desired,
        ready=ready,
        rolling=behind or status.get("observedGeneration", 0) < metadata.get("generation", 0),
        managed_by_eks=bool(_fields_of(item, _EKS_MANAGER)),
        patched=any(configuration.lookup(each, tolerations) is not None for each in _fields_of(item, FIELD_MANAGER)),
        resource_version=metadata.get("resourceVersion", ""),
        scaled_by_eks=any("f:replicas" in each.get("f:spec", ()) for each in _fields_of(item, _EKS_MANAGER)),
        has_run=condition_of(item, "Progressing").get("reason") == "NewReplicaSetAvailable",
    )


def with_pods(
    connection: Connection, kind: str, item: Json, secrets: Iterable[str] = (), *, always: bool = False
) -> Workload:
    """A workload, with its pods if it is not healthy. ``secrets`` are withheld, beside those of its own template."""
    workload = workload_from(kind, item)
    if workload.healthy and not always:
        return workload
    now = connection.clock.now()
    pods = connection.kubernetes.read(
        "Pod",
        lambda pod: pod_from(pod, now) if _owns(workload, pod) else None,
        workload.pod.namespace,
        labels=item["spec"]["selector"].get("matchLabels") or {},
    )
    workload = replace(workload, pods=tuple(pod for pod in pods if pod))
    secrets = {*redaction.secrets_in(item["spec"]["template"]), *secrets}
    return replace(workload, refusal=redaction.without(secrets, _refusal(connection, workload, item)))


def _refusal(connection: Connection, workload: Workload, item: Json) -> str:
    if workload.kind == DEPLOYMENT:
        failure = condition_of(item, "ReplicaFailure")
        return failure.get("message", "") if failure.get("status") == "True" else ""
    if len(workload.pods) >= workload.desired:
        return ""
    # A DaemonSet has no such condition, only events.
    fields = {"involvedObject.uid": item["metadata"]["uid"], "reason": "FailedCreate"}
    try:
        events = connection.kubernetes.read("Event", dict, workload.pod.namespace, fields=fields)
    except KubernetesError:
        return ""
    now = connection.clock.now()
    ago, message = min(
        ((age_of(x.get("lastTimestamp"), now), x.get("message", "")) for x in events), default=(timedelta(), "")
    )
    # A pod that has been created since shows that the refusal is over.
    return "" if any(pod.age <= ago for pod in workload.pods) else str(message)


def _owns(workload: Workload, pod: Json) -> bool:
    """By the owner, not the labels: someone else's pod may carry the same ones."""
    metadata = pod["metadata"]
    if metadata.get("deletionTimestamp") or (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed"):
        return False
    revision = (metadata.get("labels") or {}).get("pod-template-hash")
    owner = (
        ("ReplicaSet", f"{workload.name}-{revision}") if workload.kind == DEPLOYMENT else (DAEMON_SET, workload.name)
    )
    return any((each["kind"], each["name"]) == owner for each in metadata.get("ownerReferences") or ())


def pod_from(item: Json, now: datetime) -> Pod:
    metadata, spec, status = item["metadata"], item["spec"], item.get("status") or {}
    scheduled = condition_of(item, "PodScheduled")
    containers = (*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ()))
    variables = {variable["name"] for container in spec["containers"] for variable in container.get("env") or ()}
    return Pod(
        name=metadata["name"],
        uid=metadata["uid"],
        spec=manifests.pod_spec(metadata["namespace"], item),
        age=age_of(metadata.get("creationTimestamp"), now),
        ready=condition_of(item, "Ready").get("status") == "True",
        node=spec.get("nodeName", ""),
        unschedulable=scheduled.get("message", "unschedulable") if scheduled.get("status") == "False" else "",
        waiting=next(filter(None, map(_waiting, containers)), ""),
        on_fargate=spec.get("schedulerName") == "fargate-scheduler",
        service_account=spec.get("serviceAccountName", ""),
        changed_ago=age_of(changed, now)
        if (changed := condition_of(item, "Ready").get("lastTransitionTime"))
        else None,
        has_credentials=not variables.isdisjoint(_CREDENTIAL_VARIABLES),
        resource_version=metadata.get("resourceVersion", ""),
    )


def _waiting(container: Json) -> str:
    reason = ((container.get("state") or {}).get("waiting") or {}).get("reason") or ""
    # A container that keeps crashing is in CrashLoopBackOff only between its runs.
    if not reason and not container.get("ready") and container.get("restartCount", 0) > 1:
        return "CrashLoopBackOff"
    return "" if reason == "PodInitializing" else reason
