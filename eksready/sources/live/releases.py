"""Helm releases, from the labels of their records and from the workloads that carry Helm's ownership annotations.

A record is a Secret whose data hold the release's values. Only its metadata is ever asked for.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from eksready.catalogue import CATALOGUE, CHARTS, charts
from eksready.catalogue.system_software import SUPPLIES
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.cluster import Cluster
from eksready.model.compute import NOT_READ
from eksready.model.installations import DAEMON_SET, DEPLOYMENT, STATEFUL_SET, Workload
from eksready.model.manifests import Json
from eksready.model.releases import Release, ReleaseSpec, ReleaseStatus
from eksready.model.scheduling import Toleration
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.objects import release_of
from eksready.sources.live.workloads import Listed, workload_from

MANAGED = {"app.kubernetes.io/managed-by": "Helm"}
"""Helm puts this label on all that it owns, whatever the chart says."""

# All but superseded, which most revisions are and the newest is not.
_STATUSES = (
    *("deployed", "failed", "pending-install", "pending-upgrade", "pending-rollback"),
    *("uninstalling", "uninstalled", "unknown"),
)
RECORD_LABELS: Mapping[str, str | Sequence[str]] = {"owner": "helm", "status": _STATUSES}
RECORD_FIELDS = {"type": "helm.sh/release.v1"}
_KINDS = (DEPLOYMENT, DAEMON_SET, STATEFUL_SET)
# In a label, an underscore stands for a version's plus sign.
_CHART_LABEL = re.compile(r"(?P<chart>.+?)(?:-(?P<version>v?\d+\.\d+\.\d+.*))?")
_VALUES_UNREAD = ReleaseStatus().configuration

Records = Mapping[str, ReleaseStatus]
"""By a release's id, what its newest revision shows."""


@dataclass
class _Owned:
    """The workloads of releases, as far as they could be listed."""

    items: dict[str, Listed] = field(default_factory=lambda: defaultdict(list))
    """By a release's id."""
    failure: str = ""
    """Why Deployments or DaemonSets could not be listed."""
    unread: str = ""
    """Why StatefulSets could not."""

    def add(self, listed: Listed) -> None:
        for kind, item in listed:
            if owner := release_of(item["metadata"]):
                self.items[owner].append((kind, item))

    def read(self, connection: Connection, kind: str, namespace: str | None = None) -> None:
        try:
            self.add([(kind, item) for item in connection.kubernetes.read(kind, dict, namespace, labels=MANAGED)])
        except KubernetesError as error:
            # A reader's role may leave out what only releases need. That is a gap in a diagnosis, and no outage.
            if error.status == 403 and kind == STATEFUL_SET:
                self.unread = str(error)
            else:
                self.failure = str(error)


def records_in(connection: Connection, namespace: str | None = None, names: Sequence[str] = ()) -> Maybe[Records]:
    labels = {**RECORD_LABELS, "name": names} if names else RECORD_LABELS
    try:
        revisions = connection.kubernetes.read_metadata(
            "Secret",
            partial(_revision, connection.clock.now()),
            namespace,
            labels=labels,
            fields=RECORD_FIELDS,
        )
    except KubernetesError as error:
        return Unknown(str(error))
    newest: dict[str, ReleaseStatus] = {}
    for release, status in sorted(filter(None, revisions), key=lambda each: each[1].revision):
        before = newest[release].deployed_revision if release in newest else 0
        newest[release] = replace(status, deployed_revision=status.revision if status.phase == "deployed" else before)
    return newest


def _revision(now: datetime, metadata: Json) -> tuple[str, ReleaseStatus] | None:
    labels = metadata["labels"]
    if not labels.get("name") or not labels.get("version", "").isdecimal():
        return None
    created = written = datetime.fromisoformat(metadata["creationTimestamp"])
    with suppress(ValueError, OverflowError, OSError):
        written = datetime.fromtimestamp(int(labels.get("modifiedAt") or labels.get("createdAt") or ""), UTC)
    # A new revision starts with the labels of the one before it, so it can say that it was written months ago.
    age = max(now - (max(written, created) if int(labels["version"]) > 1 else written), timedelta())
    status = ReleaseStatus(labels["status"], int(labels["version"]), created_at=created, unchanged_for=age)
    return f"{metadata['namespace']}/{labels['name']}", status


def with_records(connection: Connection, wanted: Sequence[Release]) -> tuple[Release, ...]:
    """With what their records say, and without their workloads. It takes one call for each namespace."""
    records, nothing = _records_of(connection, wanted), _Owned(failure=NOT_READ.reason)
    return tuple(replace(x, status=_status(x.id, records[x.spec.namespace], nothing)) for x in wanted)


def _records_of(connection: Connection, wanted: Sequence[Release]) -> dict[str, Maybe[Records]]:
    """By namespace."""
    names: dict[str, list[str]] = defaultdict(list)
    for each in wanted:
        names[each.spec.namespace].append(each.spec.release)
    return {namespace: records_in(connection, namespace, names[namespace]) for namespace in names}


def with_wanted(connection: Connection, cluster: Cluster, wanted: Sequence[Release]) -> Cluster:
    """Gives releases from code their status. It reads only the namespaces that they are in, so a loop may poll it."""
    if not wanted:
        return cluster
    # The records come first, so that the workloads of a release that is deployed are those of that revision.
    records = _records_of(connection, wanted)
    ids, owned = {each.id for each in wanted}, _Owned()
    for kind in _KINDS:
        places = connection.recently((Topic.RELEASE, kind), partial(_places, connection, kind))
        for namespace in sorted({*records, *(namespace for owner, namespace in places if owner in ids)}):
            owned.read(connection, kind, namespace)
    found = (replace(x, status=_status(x.id, records[x.spec.namespace], owned)) for x in wanted)
    return replace(cluster, self_managed=(*cluster.self_managed, *found))


def _places(connection: Connection, kind: str) -> set[tuple[str, str]]:
    """Each release with each namespace that has a workload of its. A chart may put them outside its own."""
    try:
        read = connection.kubernetes.read_metadata
        return set(read(kind, lambda each: (release_of(each), each["namespace"]), labels=MANAGED))
    except KubernetesError:
        return set()


def with_discovered(
    connection: Connection, cluster: Cluster, scope: Scope, records: Maybe[Records] | None, listed: Maybe[Listed] | None
) -> Cluster:
    """Adds the releases that a scope's topic asks for. ``records`` and ``listed`` have all, if they are read."""
    names = set(scope.names(Topic.RELEASE))
    if not names and not scope.has(Topic.RELEASE):
        return cluster
    records = records_in(connection) if records is None else records
    owned = _Owned(failure=listed.reason if isinstance(listed, Unknown) else "")
    if listed is None:
        owned.read(connection, DEPLOYMENT)
        owned.read(connection, DAEMON_SET)
    else:
        owned.add(known_or(listed, []))
    if not owned.failure and (owned.items or isinstance(records, Unknown) or records):
        owned.read(connection, STATEFUL_SET)
    known = {each.id for each in cluster.releases}
    # EKS may have taken a release's workloads over, and the networking is judged whoever installs it.
    of_addons = _names_of(x.status.workloads for x in cluster.addons if x.status)
    of_system = _names_of(x.status.workloads for x in cluster.self_managed if x.status and not isinstance(x, Release))
    found = []
    for each in sorted({*known_or(records, {}), *owned.items} - known):
        if status := _status(each, records, owned):
            release = _discovered(each, _less(status, of_addons, of_system), owned.items.get(each, []))
            known_as = (release.name, charts.installed_by_chart(release.spec.chart), release.spec.release)
            if scope.has(Topic.RELEASE) or each in names:
                found.append(release)
            elif name := next((x for x in known_as if x in names), ""):
                found.append(replace(release, name=name))
    if names and owned.failure:
        cluster = replace(cluster, status=replace(cluster.seen, search_failure=owned.failure))
    return replace(cluster, self_managed=(*cluster.self_managed, *found))


def _names_of(groups: Iterable[Maybe[tuple[Workload, ...]]]) -> set[str]:
    return {str(workload) for each in groups for workload in known_or(each, ())}


def _less(status: ReleaseStatus, of_addons: Collection[str], of_system: Collection[str]) -> ReleaseStatus:
    if isinstance(status.workloads, Unknown):
        return status
    own = [each for each in status.workloads if str(each) not in of_addons]
    return replace(
        status,
        workloads=tuple(each for each in own if str(each) not in of_system),
        system_workloads=tuple(each for each in own if str(each) in of_system),
    )


def _status(release: str, records: Maybe[Records], owned: _Owned) -> ReleaseStatus | None:
    """None if the release is known not to exist."""
    items = owned.items.get(release, [])
    if isinstance(records, Unknown):
        status = ReleaseStatus(unrecorded=records.reason)
    elif (status := records.get(release, ReleaseStatus())).phase == "uninstalled" or not (status.phase or items):
        return None
    if owned.failure:
        return replace(status, workloads=Unknown(owned.failure))
    workloads = tuple(workload_of(kind, item) for kind, item in items)
    return replace(status, workloads=workloads, version=_chart(release, items)[1], unread=owned.unread)


def workload_of(kind: str, item: Json) -> Workload:
    """EKS has each pod that asks for a GPU, or a like resource, tolerate the taint of that name."""
    workload, pod = workload_from(kind, item), item["spec"]["template"]["spec"]
    containers = (*(pod.get("initContainers") or ()), *(pod.get("containers") or ()))
    asked = {name for x in containers for amounts in _amounts(x.get("resources") or {}) for name in amounts}
    extended = sorted(name for name in asked if "/" in name and "kubernetes.io/" not in name)
    tolerations = dict.fromkeys(
        (*workload.pod.tolerations, *(Toleration(x, "Exists", "", "NoSchedule") for x in extended))
    )
    return replace(workload, pod=replace(workload.pod, tolerations=tuple(tolerations))) if extended else workload


def _amounts(resources: Json) -> tuple[Json, Json]:
    return resources.get("requests") or {}, resources.get("limits") or {}


def _chart(release: str, items: Listed) -> tuple[str, str]:
    """Its name and version. Subcharts label their own workloads, so among several only a namesake is the release's."""
    labels = (item["metadata"].get("labels") or {} for _, item in items)
    texts = (x.get("helm.sh/chart") or x.get("chart") or x.get("app.kubernetes.io/name") or "" for x in labels)
    found = {x["chart"]: (x["version"] or "").replace("_", "+") for x in map(_CHART_LABEL.fullmatch, texts) if x}
    chart = next(iter(found)) if len(found) == 1 else release.partition("/")[2]
    return (chart, found[chart]) if chart in found else ("", "")


def _discovered(release: str, status: ReleaseStatus, items: Listed) -> Release:
    namespace, _, name = release.partition("/")
    chart = _chart(release, items)[0]
    software = chart if chart in CHARTS else charts.installed_by_chart(chart)
    if not software or software in SUPPLIES or status.workloads == ():
        # The rules know software by its name, so a release must not pass for what it merely is called.
        software = release if name in CHARTS or name in CATALOGUE or name in SUPPLIES else name
    spec = ReleaseSpec(
        release=name,
        namespace=namespace,
        chart=chart,
        version=status.version or Unknown("no label gives its chart's version"),
        configuration=_VALUES_UNREAD,
        waits=Unknown("Helm does not record it"),
        timeout=Unknown("Helm does not record it"),
        atomic=Unknown("Helm does not record it"),
    )
    return Release(software, f"release {release}", spec, status, applied=True)
