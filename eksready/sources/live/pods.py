"""The pods of workloads, and why they cannot be created."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from eksready.catalogue.last_words import LAST_WORDS
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model import manifests
from eksready.model.cluster import Cluster
from eksready.model.installations import DEPLOYMENT, AnyInstallation, Pod, Workload
from eksready.model.manifests import Json
from eksready.model.scope import Scope, Topic
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown
from eksready.sources.live import redaction
from eksready.sources.live.objects import age_of, condition_of

_CREDENTIAL_VARIABLES = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_WEB_IDENTITY_TOKEN_FILE")
# A layer's URL is signed, and a proxy's may have a password.
SECRET_IN_URL = re.compile(r"\?[^\s\"']+|(?<=://)[^\s/@]+@")


def with_pods(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    # A workload can be both an installation's and system software, and is read once.
    read: dict[str, Workload] = {}

    def filled(workloads: tuple[Workload, ...]) -> tuple[Workload, ...]:
        for each in workloads:
            if scope.has(Topic.PODS, str(each)) and str(each) not in read:
                read[str(each)] = _with_pods(connection, each)
        return tuple(read.get(str(each), each) for each in workloads)

    def complete(each: AnyInstallation) -> AnyInstallation:
        if each.status is None or isinstance(each.status.workloads, Unknown):
            return each
        try:
            return replace(each, status=replace(each.status, workloads=filled(each.status.workloads)))
        except KubernetesError as error:
            return replace(each, status=replace(each.status, workloads=Unknown(str(error))))

    addons, self_managed = tuple(map(complete, cluster.addons)), tuple(map(complete, cluster.self_managed))
    system = cluster.seen.system
    if isinstance(system, SystemSoftware):
        try:
            software = {name: filled(found) for name, found in system.workloads.items()}
            system = replace(system, workloads=software, controllers=filled(system.controllers))
        except KubernetesError as error:
            system = Unknown(str(error))
    return replace(cluster, addons=addons, self_managed=self_managed, status=replace(cluster.seen, system=system))


def _with_pods(connection: Connection, workload: Workload) -> Workload:
    now = connection.clock.now()

    def own(item: Json) -> Pod | None:
        return replace(pod_from(item, now), outdated=_is_outdated(workload, item)) if _owns(workload, item) else None

    pods = connection.kubernetes.read("Pod", own, workload.pod.namespace, labels=workload.selector)
    workload = replace(workload, pods=tuple(_without(workload.secrets, pod) for pod in pods if pod))
    if workload.kind == DEPLOYMENT or workload.failure or len(workload.pods) >= workload.desired:
        return workload
    return replace(workload, refusal=redaction.without(workload.secrets, _refusal(connection, workload)))


def _is_outdated(workload: Workload, pod: Json) -> bool:
    key = "pod-template-hash" if workload.kind == DEPLOYMENT else "controller-revision-hash"
    revision = (pod["metadata"].get("labels") or {}).get(key)
    return bool(workload.revision and revision) and revision != workload.revision


def _without(secrets: frozenset[str], pod: Pod) -> Pod:
    unschedulable, unpulled = (_cleaned(secrets, each) for each in (pod.unschedulable, pod.pull_failure))
    return replace(pod, unschedulable=unschedulable, pull_failure=unpulled)


# The pods of a workload mostly have one message.
_cleaned = lru_cache(maxsize=64)(redaction.without)


def _refusal(connection: Connection, workload: Workload) -> str:
    """A Deployment has a condition that says this. The other kinds have only events."""
    fields = {"involvedObject.uid": workload.uid, "reason": "FailedCreate"}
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
    is_direct = workload.kind != DEPLOYMENT
    owner = (workload.kind, workload.name) if is_direct else ("ReplicaSet", f"{workload.name}-{revision}")
    return any((each["kind"], each["name"]) == owner for each in metadata.get("ownerReferences") or ())


def pod_from(item: Json, now: datetime) -> Pod:
    metadata, spec, status = item["metadata"], item["spec"], item.get("status") or {}
    scheduled, ready = condition_of(item, "PodScheduled"), condition_of(item, "Ready")
    containers = (*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ()))
    variables = {variable["name"] for container in spec["containers"] for variable in container.get("env") or ()}
    volumes = spec.get("volumes") or ()
    return Pod(
        name=metadata["name"],
        uid=metadata["uid"],
        spec=manifests.pod_spec(metadata["namespace"], item),
        age=age_of(metadata.get("creationTimestamp"), now),
        ready=ready.get("status") == "True",
        node=spec.get("nodeName", ""),
        unschedulable=scheduled.get("message", "unschedulable") if scheduled.get("status") == "False" else "",
        waiting=next(filter(None, map(_waiting, containers)), ""),
        pull_failure=next(filter(None, map(pull_failure, containers)), ""),
        on_fargate=spec.get("schedulerName") == "fargate-scheduler",
        service_account=spec.get("serviceAccountName", ""),
        changed_ago=age_of(changed, now) if (changed := ready.get("lastTransitionTime")) else None,
        has_credentials=not variables.isdisjoint(_CREDENTIAL_VARIABLES),
        resource_version=metadata.get("resourceVersion", ""),
        claims=tuple(x["persistentVolumeClaim"]["claimName"] for x in volumes if "persistentVolumeClaim" in x),
        last_words=frozenset(phrase for each in containers for phrase in _last_words(each)),
    )


def _waiting(container: Json) -> str:
    reason = ((container.get("state") or {}).get("waiting") or {}).get("reason") or ""
    # A container that keeps crashing is in CrashLoopBackOff only between its runs.
    if not reason and not container.get("ready") and container.get("restartCount", 0) > 1:
        return "CrashLoopBackOff"
    return "" if reason == "PodInitializing" else reason


def _last_words(container: Json) -> list[str]:
    ends = [end for key in ("state", "lastState") if (end := (container.get(key) or {}).get("terminated"))]
    if not ends:
        return []
    said = " ".join(each.get(key) or "" for each in ends for key in ("reason", "message"))
    return [each for each in LAST_WORDS if each in said]


def pull_failure(container: Json) -> str:
    waiting = (container.get("state") or {}).get("waiting") or {}
    is_pull = waiting.get("reason") in ("ErrImagePull", "ImagePullBackOff")
    return SECRET_IN_URL.sub("", waiting.get("message") or "") if is_pull else ""
