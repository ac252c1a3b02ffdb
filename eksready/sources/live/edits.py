"""Reads, from ``managedFields``, which fields of an add-on's objects a person or another tool has set."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache

from eksready.catalogue import traits_of
from eksready.catalogue.system_software import BY_HAND
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import FIELD_MANAGER, KubernetesError
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.edits import Edit, EditedObject, Edits
from eksready.model.installations import DAEMON_SET, DEPLOYMENT
from eksready.model.manifests import Json
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live import workloads
from eksready.sources.live.objects import age_of, config_map
from eksready.sources.live.workloads import Listed

_Path = tuple[str, ...]

_CONFIG_MAP = "ConfigMap"
CONFIG_MAPS = {"coredns": "coredns", "kube-proxy": "kube-proxy-config", "vpc-cni": "amazon-vpc-cni"}
_EKS = ("eks", "eks-bootstrap", "eks-defaults")
# The last is the API server's name for whoever wrote an object before its fields were tracked.
_NOT_EDITORS = (
    *_EKS,
    FIELD_MANAGER,
    "kube-controller-manager",
    "cluster-proportional-autoscaler",
    "Reloader",
    "before-first-apply",
)
_RESTARTED = "f:kubectl.kubernetes.io/restartedAt"
_WHOLE_FILES = (("f:data", "f:Corefile"), ("f:data", "f:config"))


def read_edits(
    connection: Connection, cluster: Cluster, addons: Sequence[Addon], surveyed: Listed | None = None
) -> dict[str, Edits]:
    """By add-on, whether or not EKS has it yet. It lists each namespace's workloads once, and raises no refusal.

    ``surveyed`` has all that is in the namespaces of ``addons``, if that is read.
    """

    @cache
    def listed(kind: str, namespace: str) -> Maybe[Sequence[Json]]:
        if surveyed is not None and namespace:
            return [item for its, item in surveyed if (its, item["metadata"]["namespace"]) == (kind, namespace)]
        try:
            return connection.kubernetes.read(kind, dict, namespace)
        except KubernetesError as error:
            return Unknown(str(error))

    def config_maps(namespace: str, name: str) -> Maybe[Sequence[Json]]:
        item = config_map(connection, namespace, name)
        return item if isinstance(item, Unknown) else [item] if item else []

    reserved = workloads.reserved_names(cluster.addons)

    def of(addon: Addon) -> Edits:
        namespace = workloads.namespace_of(addon)
        name = CONFIG_MAPS.get(addon.name)
        found = {_CONFIG_MAP: config_maps(namespace, name) if name else ()}
        found |= {kind: listed(kind, namespace) for kind in (DEPLOYMENT, DAEMON_SET)}
        own = (
            edited_object(kind, item, connection.clock.now())
            for kind, items in found.items()
            for item in known_or(items, ())
            if kind == _CONFIG_MAP or (workloads.belongs(addon, item, reserved) and not _is_an_operators(addon, item))
        )
        unread = next((each.reason for each in found.values() if isinstance(each, Unknown)), "")
        return Edits(tuple(each for each in own if each.edits), unread)

    if isinstance(cluster.seen.nodes, Unknown) and "answered 403" not in cluster.seen.nodes.reason:
        return {addon.name: Edits(unread=cluster.seen.nodes.reason) for addon in addons}
    return {addon.name: of(addon) for addon in addons}


def _is_an_operators(addon: Addon, item: Json) -> bool:
    """The add-on's own operator made it, as CloudWatch's makes its agent, so EKS never applies it."""
    metadata = item["metadata"]
    known = traits_of(addon).workload(metadata["name"])
    is_applied = any(each.get("manager") in _EKS for each in metadata.get("managedFields") or ())
    return addon.status is not None and known is not None and not known.always_there and not is_applied


def edited_object(kind: str, item: Json, now: datetime) -> EditedObject:
    metadata = item["metadata"]
    entries = metadata.get("managedFields") or ()
    # A field has two managers only while both give it the same value.
    shared = {path for each in entries if each.get("manager") in _EKS for path in _paths(each.get("fieldsV1") or {})}
    edits = (
        Edit(
            _shown(path),
            each.get("manager") or "an unnamed client",
            age_of(each["time"], now) if each.get("time") else None,
            _is_in_manifest(path, shared),
        )
        for each in entries
        if _is_editor(each)
        for path in _paths(each.get("fieldsV1") or {})
        # An object's own labels and annotations are tools' bookkeeping, which EKS leaves alone.
        if path not in shared and path[0] not in ("f:metadata", "f:status") and path[-1] != _RESTARTED
    )
    # The items of a list come without these two.
    manifest = {**item, "apiVersion": "v1" if kind == _CONFIG_MAP else "apps/v1", "kind": kind}
    return EditedObject(kind, metadata["namespace"], metadata["name"], tuple(dict.fromkeys(edits)), manifest)


def _is_in_manifest(path: _Path, of_eks: set[_Path]) -> bool:
    """EKS loses a field to whoever edits it, and keeps the name of the container or the variable that has it."""
    return path in _WHOLE_FILES or (path[-1] in ("f:image", "f:value") and (*path[:-1], "f:name") in of_eks)


def _is_editor(entry: Json) -> bool:
    manager, subresource = entry.get("manager") or "", entry.get("subresource")
    # Autoscalers use the subresource too, and set the number again by themselves.
    by_hand = subresource == "scale" and manager.startswith(BY_HAND)
    return manager not in _NOT_EDITORS and (not subresource or by_hand)


def _paths(fields: Json, path: _Path = ()) -> Iterator[_Path]:
    for key, below in fields.items():
        if key != "." and isinstance(below, Mapping):
            yield from _paths(below, (*path, key)) if below else [(*path, key)]


def _shown(path: _Path) -> str:
    """A list's item is shown by its name alone, since any other key is one of its values."""
    text = ""
    for part in path:
        kind, _, key = part.partition(":")
        if kind == "f":
            text += f".{key}"
            continue
        name = json.loads(key).get("name") if kind == "k" else None
        is_container = text.endswith((".containers", ".initContainers"))
        text += f'[name="{name}"]' if name else ""
        if not is_container:
            break
    return text
