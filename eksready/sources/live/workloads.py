"""Finds each installation's Deployments and DaemonSets, and reads a workload of any kind."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from eksready.catalogue import CATALOGUE, traits_of
from eksready.catalogue.system_software import is_named
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import FIELD_MANAGER, KubernetesError
from eksready.model import configuration, manifests
from eksready.model.addons import Addon, AddonStatus
from eksready.model.cluster import Cluster
from eksready.model.installations import (
    DAEMON_SET,
    DEPLOYMENT,
    JOB,
    STATEFUL_SET,
    Installation,
    InstallationSpec,
    InstallationStatus,
    MountedConfigMap,
    Workload,
)
from eksready.model.manifests import Json
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.live import redaction
from eksready.sources.live.objects import condition_of, release_of

HOOK = "helm.sh/hook"
PROBES = ("/health", "/ready")
"""The paths that CoreDNS serves only if its Corefile says so."""

_EKS_MANAGER = "eks"
_FLAG = re.compile(r"(--[a-z][a-z-]*)(?:=.|$)")
REPLICA_SET = re.compile(r'(?:ReplicaSet|replica set) "[^"]+-([^"-]+)"')
_NAME_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/name", "eks.amazonaws.com/component")

Listed = list[tuple[str, Json]]
"""Deployments and DaemonSets, each after its kind."""


def namespace_of(addon: Addon) -> str:
    return addon.spec.namespace or traits_of(addon).namespace


def with_workloads(
    connection: Connection, addons: Sequence[Addon], others: Iterable[Addon] = (), listed: Listed | None = None
) -> tuple[Addon, ...]:
    """Gives each add-on its Deployments and DaemonSets, without their pods.

    ``others`` are the rest of the add-ons. ``listed`` has all that is in the namespaces of ``addons``, if that is read.
    """

    @cache
    def controllers(namespace: str) -> Maybe[Listed]:
        # An add-on of no known namespace may be in any, and ``listed`` does not have them all.
        if listed is not None and namespace:
            return [(kind, item) for kind, item in listed if item["metadata"]["namespace"] == namespace]
        try:
            read = connection.kubernetes.read
            return [(kind, item) for kind in (DEPLOYMENT, DAEMON_SET) for item in read(kind, dict, namespace)]
        except KubernetesError as error:
            return Unknown(str(error))

    reserved = reserved_names((*others, *addons))

    def complete(addon: Addon, status: AddonStatus) -> AddonStatus:
        items = controllers(namespace_of(addon))
        if isinstance(items, Unknown):
            return replace(status, workloads=items)
        own = [(kind, item) for kind, item in items if belongs(addon, item, reserved)]
        # EKS quotes Kubernetes, whose refusal can repeat a value that was set in the cluster and not through EKS.
        set_there = {secret for _, item in own for secret in redaction.secrets_in(item["spec"]["template"])}
        issues = tuple(redaction.issue_without(set_there, each) for each in status.issues)
        secrets = {*redaction.secrets_in(addon.spec.configuration), *redaction.secrets_in(status.configuration)}
        found = tuple(workload_from(kind, item, secrets) for kind, item in own)
        return replace(status, issues=issues, workloads=found)

    return tuple(replace(x, status=complete(x, x.status)) if x.status else x for x in addons)


def reserved_names(addons: Iterable[Addon]) -> frozenset[tuple[str, str]]:
    """The namespace and name of each catalogued workload. In another namespace, the name may be another add-on's."""
    namespaces = {addon.name: addon.spec.namespace for addon in addons}
    return frozenset(
        (namespaces.get(traits.name) or traits.namespace, workload.name)
        for traits in CATALOGUE.values()
        for workload in traits.workloads
    )


def with_self_managed(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    endings = tuple(workload.name for traits in CATALOGUE.values() for workload in traits.workloads)

    @cache
    def listed(kind: str) -> Sequence[Json]:
        items = connection.kubernetes.read(kind, lambda x: x if x["metadata"]["name"].endswith(endings) else None)
        return list(filter(None, items))

    def workloads_of(name: str) -> tuple[Workload, ...]:
        found = (
            (x.name, workload_from(x.kind, item))
            for x in traits_of(name).workloads
            for item in listed(x.kind)
            if item["metadata"]["name"].endswith(x.name)
        )
        return tuple(each for usual, each in found if is_named(each.name, each.pod.labels, usual))

    names = list(CATALOGUE) if scope.has(Topic.SELF_MANAGED) else scope.names(Topic.SELF_MANAGED)
    try:
        found = [self_managed(x, own) for x in names if not cluster.installation(x) and (own := workloads_of(x))]
    except KubernetesError as error:
        return replace(cluster, status=replace(cluster.seen, search_failure=str(error)))
    return replace(cluster, self_managed=(*cluster.self_managed, *found))


def self_managed(name: str, found: tuple[Workload, ...]) -> Installation:
    """Software that is known only by its workloads."""
    spec = InstallationSpec(namespace=found[0].pod.namespace)
    return Installation(name, str(found[0]), spec, InstallationStatus(workloads=found), applied=True)


def belongs(addon: Addon, item: Json, reserved: frozenset[tuple[str, str]]) -> bool:
    """Whether a workload in the add-on's namespace is one of the add-on's."""
    metadata, traits = item["metadata"], traits_of(addon)
    if traits.workload(metadata["name"]):
        return True
    namesake = (metadata["namespace"], metadata["name"]) == (addon.spec.namespace, addon.name)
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


def _max_unavailable(spec: Json, replicas: int) -> int:
    given = ((spec.get("strategy") or {}).get("rollingUpdate") or {}).get("maxUnavailable") or 0
    return int(given.removesuffix("%")) * replicas // 100 if isinstance(given, str) else int(given)


def workload_from(kind: str, item: Json, secrets: Iterable[str] = ()) -> Workload:
    """``secrets`` are withheld from the messages about it, beside those of its own template."""
    metadata, spec, status = item["metadata"], item["spec"], item.get("status") or {}
    if kind == DEPLOYMENT:
        desired, ready = spec.get("replicas", 1), status.get("readyReplicas", 0)
        behind = not spec.get("paused") and status.get("updatedReplicas", 0) < max(desired, status.get("replicas", 0))
    elif kind == STATEFUL_SET:
        desired, ready = spec.get("replicas", 1), status.get("readyReplicas", 0)
        strategy = spec.get("updateStrategy") or {}
        held_back = (strategy.get("rollingUpdate") or {}).get("partition") or 0
        behind = strategy.get("type") != "OnDelete" and status.get("updatedReplicas", 0) < desired - held_back
    elif kind == JOB:
        desired, behind = 0 if spec.get("suspend") else 1, False
        ready = int(condition_of(item, "Complete").get("status") == "True")
    else:
        desired, ready = status.get("desiredNumberScheduled", 0), status.get("numberReady", 0)
        on_delete = (spec.get("updateStrategy") or {}).get("type") == "OnDelete"
        behind = not on_delete and status.get("updatedNumberScheduled", 0) < desired
    tolerations = ("f:spec", "f:template", "f:spec", "f:tolerations")
    hook = (metadata.get("annotations") or {}).get(HOOK, "")
    # Wherever it is read: a release's workload may also be an autoscaler, the CNI or an add-on's prerequisite.
    of_chart = redaction.values_in(item) if hook or release_of(metadata) else ()
    withheld = frozenset((*redaction.secrets_in(spec["template"]), *of_chart, *secrets))
    failure = condition_of(item, "ReplicaFailure")
    refusal = failure.get("message", "") if failure.get("status") == "True" else ""
    containers = spec["template"]["spec"].get("containers") or ()
    image = next((each.get("image", "") for each in containers), "")
    variables = [variable for each in containers for variable in each.get("env") or ()]
    words = (word for each in containers for key in ("command", "args") for word in each.get(key) or ())
    flags = (match[1] for word in words if (match := _FLAG.match(word)))
    given = (each.get("name", "") for each in variables if each.get("value") or each.get("valueFrom"))
    is_unseen = kind != JOB and status.get("observedGeneration", 0) < metadata.get("generation", 0)
    gave_up = condition_of(item, "Failed")
    return Workload(
        kind=kind,
        image_tag=image.partition("@")[0].rpartition("/")[2].partition(":")[2],
        name=metadata["name"],
        pod=manifests.pod_spec(metadata["namespace"], spec["template"]),
        desired=desired,
        ready=ready,
        rolling=behind or is_unseen,
        managed_by_eks=bool(_fields_of(item, _EKS_MANAGER)),
        patched=any(configuration.lookup(each, tolerations) is not None for each in _fields_of(item, FIELD_MANAGER)),
        resource_version=metadata.get("resourceVersion", ""),
        scaled_by_eks=any("f:replicas" in each.get("f:spec", ()) for each in _fields_of(item, _EKS_MANAGER)),
        has_run=condition_of(item, "Progressing").get("reason") == "NewReplicaSetAvailable",
        refusal=redaction.without(withheld, refusal),
        uid=metadata.get("uid", ""),
        selector=(spec.get("selector") or {}).get("matchLabels") or {},
        switches=frozenset(each["name"] for each in variables if (each.get("value") or "").lower() == "true"),
        secrets=withheld,
        service_account=spec["template"]["spec"].get("serviceAccountName", ""),
        settings=frozenset((*flags, *given)),
        may_lack=_max_unavailable(spec, desired) if kind == DEPLOYMENT else 0,
        hook=hook,
        failure=gave_up.get("reason", "Failed") if gave_up.get("status") == "True" else "",
        revision="" if is_unseen else _revision(kind, item),
        is_ordered=kind == STATEFUL_SET and spec.get("podManagementPolicy") != "Parallel",
        image_name="/".join(image.partition("@")[0].split("/")[-2:]).partition(":")[0],
        probes=frozenset(path for each in containers[:1] for path in _probed(each)),
        config_maps=_config_maps(spec["template"]["spec"]),
    )


def _probed(container: Json) -> list[str]:
    paths = [configuration.lookup(container, (f"{x}Probe", "httpGet", "path")) for x in ("liveness", "readiness")]
    return [each for each in PROBES if each in paths]


def _config_maps(pod: Json) -> tuple[MountedConfigMap, ...]:
    sources = (each.get("configMap") or {} for each in pod.get("volumes") or ())
    required = (each for each in sources if each.get("name") and not each.get("optional"))
    return tuple(MountedConfigMap(x["name"], tuple(each["key"] for each in x.get("items") or ())) for x in required)


def _revision(kind: str, item: Json) -> str:
    if kind != DEPLOYMENT:
        return str((item.get("status") or {}).get("updateRevision", ""))
    # Only this message names its newest ReplicaSet, short of listing them.
    named = REPLICA_SET.search(condition_of(item, "Progressing").get("message", ""))
    return named[1] if named else ""
