"""Server-side apply with EKS's ways of resolving conflicts. The conflicts themselves are the API server's."""

import copy
import re
from collections.abc import Sequence
from typing import Any

from eksready_sandbox.addons.manifests import REPLICAS, TOLERATIONS, Manifest
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import Kube, KubeError, path_of
from eksready_sandbox.settings import Settings

MANAGER = "eks"
BOOTSTRAP_MANAGER = "eks-bootstrap"
# Holds the defaults that `eks` sets but does not own, when `owns_tolerations` is off.
_DEFAULTS_MANAGER = "eks-defaults"


class ConflictError(Exception):
    """Someone else owns fields that would change. The message is EKS's."""


def resolve(
    kube: Kube, manifests: Sequence[Manifest], mode: str, settings: Settings, *, is_update: bool
) -> list[Manifest]:
    """What to apply by force. Nothing is changed yet, so a conflict leaves the cluster as it was."""
    resolved, refused = [], []
    for manifest in manifests:
        body = copy.deepcopy(manifest.body)
        for path in _conflicts(kube, _with_edits_kept(kube, manifest, settings)):
            if mode == "PRESERVE":
                _remove(body, path)
            elif mode == "NONE" and (not is_update or settings.patch_conflicts or path not in (TOLERATIONS, REPLICAS)):
                group = body["apiVersion"].rpartition("/")[0]
                refused.append(f"{'.'.join(filter(None, [body['kind'], group]))} {body['metadata']['name']} - {path}")
        resolved.append(Manifest(body, manifest.defaulted))
    if refused:
        lead = "Conflicts found when trying to apply. Will not continue due to resolve conflicts mode. Conflicts:"
        raise ConflictError("\n".join([lead, *refused]))
    return resolved


def apply(kube: Kube, manifest: Manifest, settings: Settings) -> Json:
    """Apply one object, and return it as it now is."""
    body = _with_edits_kept(kube, manifest, settings)
    live = kube.apply(body, MANAGER)
    if BOOTSTRAP_MANAGER in _managers(live):
        live = kube.apply(_identity(body), BOOTSTRAP_MANAGER)  # The add-on takes over what was preinstalled.
    if manifest.defaulted and not settings.owns_tolerations:
        defaults, owned = _identity(body), copy.deepcopy(body)
        for path in manifest.defaulted:
            _copy(body, defaults, path)
            _remove(owned, path)
        kube.apply(defaults, _DEFAULTS_MANAGER)
        live = kube.apply(owned, MANAGER)
    return live


def _identity(body: Json) -> Json:
    metadata = {key: body["metadata"][key] for key in ("name", "namespace")}
    return {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": metadata}


def _managers(live: Json, path: str = "") -> set[str]:
    keys = [f"f:{key}" for key in path.split(".")[1:]]
    entries = live["metadata"].get("managedFields", [])
    return {entry["manager"] for entry in entries if dig(entry, "fieldsV1", *keys) is not None}


def _with_edits_kept(kube: Kube, manifest: Manifest, settings: Settings) -> Json:
    if settings.owns_tolerations or not manifest.defaulted:
        return manifest.body
    body, live = copy.deepcopy(manifest.body), kube.find(path_of(manifest.body))
    for path in manifest.defaulted:
        if live and _managers(live, path) - {MANAGER, BOOTSTRAP_MANAGER, _DEFAULTS_MANAGER}:
            _copy(live, body, path)
    return body


def _conflicts(kube: Kube, body: Json) -> list[str]:
    try:
        kube.apply(body, MANAGER, force=False, dry_run=True)
    except KubeError as error:
        causes = dig(error.status, "details", "causes", default=[])
        if error.code != 409 or not causes:
            raise
        return sorted({cause["field"] for cause in causes if f'"{_DEFAULTS_MANAGER}"' not in cause["message"]})
    return []


def _copy(source: Json, target: Json, path: str) -> None:
    *parents, last = path.split(".")[1:]
    if (value := dig(source, *parents, last)) is not None:
        for key in parents:
            target = target.setdefault(key, {})
        target[last] = value


def _remove(node: Any, path: str) -> None:
    """Remove a field named as the API server names it, such as `.spec.containers[name="dns"].image`."""
    found: list[tuple[Any, str]] = []
    if isinstance(node, dict):
        # A key may itself hold dots, so the path is matched against the keys that are there.
        keys = [key for key in node if re.match(rf"\.{re.escape(key)}($|[.\[])", path)]
        found = [(key, path[len(key) + 1 :]) for key in sorted(keys, key=len, reverse=True)]
    elif isinstance(node, list) and (match := re.fullmatch(r'\[name="([^"]*)"\](.*)', path)):
        found = [(index, match[2]) for index, item in enumerate(node) if item.get("name") == match[1]]
    for key, rest in found[:1]:
        if rest:
            _remove(node[key], rest)
        else:
            del node[key]
