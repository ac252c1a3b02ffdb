"""What Helm waits for beside a release's workloads: its Jobs, its claims and its load balancers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.installations import JOB, Installation, Workload
from eksready.model.manifests import Json
from eksready.model.releases import Balancer, Claim, Release, ReleaseStatus, Unfulfilled
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown, known_or
from eksready.sources.live import redaction
from eksready.sources.live.objects import age_of, release_of
from eksready.sources.live.releases import MANAGED, workload_of
from eksready.sources.live.workloads import HOOK

T = TypeVar("T", bound=Unfulfilled)

_FEW_NAMESPACES = 3
_CLAIM, _SERVICE = "PersistentVolumeClaim", "Service"
_HOOKS = ("install", "upgrade", "rollback")
PROVISIONER = "volume.kubernetes.io/storage-provisioner"
BALANCER_TYPE = "service.beta.kubernetes.io/aws-load-balancer-type"


def with_objects(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    wanted = {x.id: (x, x.status) for x in cluster.releases if x.status and scope.has(Topic.RELEASE_OBJECTS, x.id)}
    if not wanted:
        return cluster
    listed, failure = _listed(connection, list(wanted.values()))

    def completed(each: Installation) -> Installation:
        if not isinstance(each, Release) or each.id not in wanted:
            return each
        status = wanted[each.id][1]
        if isinstance(status.workloads, Unknown):
            return each
        status = replace(
            status,
            workloads=(*status.workloads, *_jobs(cluster, each, status, listed[JOB])),
            claims=tuple(_claim(connection, x) for x in listed[_CLAIM] if _is_its_claim(each, status, x["metadata"])),
            balancers=tuple(_balancer(connection, x) for x in listed[_SERVICE] if release_of(x["metadata"]) == each.id),
            unread=status.unread or failure,
        )
        return replace(each, status=status)

    return replace(cluster, self_managed=tuple(map(completed, cluster.self_managed)))


def _namespaces(release: Release, status: ReleaseStatus) -> set[str]:
    return {release.spec.namespace, *(each.pod.namespace for each in known_or(status.workloads, ()))}


def _listed(
    connection: Connection, wanted: Sequence[tuple[Release, ReleaseStatus]]
) -> tuple[dict[str, list[Json]], str]:
    """By kind, the objects that Helm may be waiting for. Then why some could not be listed."""
    found: dict[str, list[Json]] = {JOB: [], _CLAIM: [], _SERVICE: []}
    failure = ""
    for kind, items in found.items():
        # A hook has only the labels that its chart gives it, and a StatefulSet's claims have those of its pods.
        labels: Mapping[str, str] = MANAGED if kind == _SERVICE else {}
        # A cluster can have many thousands of Jobs, and none matters to a release that is deployed.
        namespaces = {x for each in wanted if kind != JOB or not each[1].is_settled for x in _namespaces(*each)}
        try:
            for namespace in sorted(namespaces) if len(namespaces) <= _FEW_NAMESPACES else [None]:
                items += filter(
                    None, connection.kubernetes.read(kind, partial(awaited, kind), namespace, labels=labels)
                )
        except KubernetesError as error:
            failure = failure or str(error)
    return found, failure


def awaited(kind: str, item: Json) -> Json | None:
    metadata, status = item["metadata"], item.get("status") or {}
    if kind == JOB:
        is_open = bool(release_of(metadata)) or HOOK in (metadata.get("annotations") or {})
    elif kind == _CLAIM:
        is_open = status.get("phase") != "Bound"
    else:
        is_open = item["spec"].get("type") == "LoadBalancer" and not (status.get("loadBalancer") or {}).get("ingress")
        is_open = is_open and not item["spec"].get("externalIPs")  # Helm does not wait for one that has these.
    return item if is_open and not metadata.get("deletionTimestamp") else None


def _jobs(cluster: Cluster, release: Release, status: ReleaseStatus, items: list[Json]) -> Iterator[Workload]:
    """Those of an operation that is under way or has failed. After one that succeeded, no Job is Helm's concern."""
    for item in () if status.is_settled else items:
        metadata = item["metadata"]
        is_recent = status.created_at and datetime.fromisoformat(metadata["creationTimestamp"]) >= status.created_at
        if is_recent and (release_of(metadata) or _hooked_to(cluster, metadata)) == release.id:
            yield workload_of(JOB, item)


def _hooked_to(cluster: Cluster, metadata: Json) -> str:
    """Helm marks no hook as a release's. Charts label or name them after it, and else a namespace's only one has it."""
    if not any(each in metadata["annotations"][HOOK] for each in _HOOKS):
        return ""
    labels = metadata.get("labels") or {}
    near = [x for x in cluster.releases if x.status and metadata["namespace"] in _namespaces(x, x.status)]
    if instance := labels.get("app.kubernetes.io/instance") or labels.get("release"):
        near = [each for each in near if each.spec.release == instance]
    elif named := [each for each in near if f"{metadata['name']}-".startswith(f"{each.spec.release}-")]:
        near = [max(named, key=lambda each: len(each.spec.release))]
    else:
        near = [each for each in near if each.status and not each.status.is_settled]
    return near[0].id if len(near) == 1 else ""


def _is_its_claim(release: Release, status: ReleaseStatus, metadata: Json) -> bool:
    if release_of(metadata):
        return release_of(metadata) == release.id
    workloads = (x for x in known_or(status.workloads, ()) if x.pod.namespace == metadata["namespace"])
    return any(metadata["name"] in pod.claims for each in workloads for pod in each.pods)


def _claim(connection: Connection, item: Json) -> Claim:
    metadata = item["metadata"]
    provisioner = (metadata.get("annotations") or {}).get(PROVISIONER, "")
    claim = Claim(
        metadata["namespace"],
        metadata["name"],
        age_of(metadata.get("creationTimestamp"), connection.clock.now()),
        storage_class=item["spec"].get("storageClassName") or "",
        provisioner=provisioner,
        lacks_driver=provisioner.endswith(".csi.aws.com") and _lacks_driver(connection, provisioner),
    )
    return _with_event(connection, claim, item)


def _lacks_driver(connection: Connection, name: str) -> bool:
    try:
        return connection.recently(name, lambda: connection.kubernetes.get("CSIDriver", None, name) is None)
    except KubernetesError:
        return False


def _balancer(connection: Connection, item: Json) -> Balancer:
    metadata = item["metadata"]
    kind = (metadata.get("annotations") or {}).get(BALANCER_TYPE)
    wants = f"the annotation {BALANCER_TYPE}: {kind}" if kind in ("external", "nlb-ip") else ""
    balancer = Balancer(
        metadata["namespace"],
        metadata["name"],
        age_of(metadata.get("creationTimestamp"), connection.clock.now()),
        wants=f"the class {named}" if (named := item["spec"].get("loadBalancerClass")) else wants,
        is_taken=bool(metadata.get("finalizers")),
    )
    return _with_event(connection, balancer, item)


def _with_event(connection: Connection, waiting: T, item: Json) -> T:
    """Its newest warning, since a controller announces each new try. Or else its newest event."""
    fields, now = {"involvedObject.uid": item["metadata"]["uid"]}, connection.clock.now()
    try:
        events = connection.kubernetes.read("Event", dict, waiting.namespace, fields=fields)
    except KubernetesError:
        return waiting

    def rank(event: Json) -> tuple[bool, timedelta]:
        return event.get("type") != "Warning", age_of(event.get("lastTimestamp") or event.get("eventTime"), now)

    event: Json = min(reversed(events), key=rank, default={})
    message = redaction.without(redaction.values_in(item), event.get("message", ""))
    return replace(waiting, reason=event.get("reason", ""), message=message, is_warning=event.get("type") == "Warning")
