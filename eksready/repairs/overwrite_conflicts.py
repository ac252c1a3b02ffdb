"""Lets EKS overwrite the fields that someone else has set, after saving the objects that hold them."""

import re
from collections.abc import Iterator
from functools import partial

from eksready.catalogue import traits_of
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError, is_known_kind
from eksready.model.addons import CONFLICTING_FIELD, Addon
from eksready.model.cluster import Cluster
from eksready.model.policy import OVERWRITE_CONFLICTS
from eksready.repairs import update_addon
from eksready.repairs.action import Action
from eksready.rules.health_codes import CONFLICT
from eksready.state_home import save_objects


def conflicts(addon: Addon) -> list[re.Match[str]]:
    issues = addon.status.issues if addon.status else ()
    return [match for each in issues if each.code == CONFLICT for match in CONFLICTING_FIELD.finditer(each.message)]


def propose(_cluster: Cluster, addon: Addon) -> Iterator[Action]:
    if (found := conflicts(addon)) and addon.status and not addon.status.phase.endswith("ING"):
        fields = [match[0] for match in found]
        summary = f"let EKS overwrite {', '.join(fields)}"
        perform = partial(_overwrite, addon)
        yield Action(OVERWRITE_CONFLICTS, addon.name, update_addon.target(addon), summary, fields, [], perform)


def save_conflicting_objects(addon: Addon, connection: Connection) -> None:
    """Raises if any cannot be saved, so that nothing is overwritten without a copy."""
    namespace = addon.spec.namespace or traits_of(addon).namespace or "kube-system"
    items = []
    for kind, name in dict.fromkeys((match["kind"], match["name"]) for match in conflicts(addon)):
        item = connection.kubernetes.get(kind, namespace, name) if is_known_kind(kind) else None
        if item is None:
            raise KubernetesError(f"{kind} {name} cannot be read, so there would be no copy of it", 404)
        items.append(item)
    save_objects(f"{connection.name}-{addon.name}.json", items)


def _overwrite(addon: Addon, connection: Connection) -> str:
    save_conflicting_objects(addon, connection)
    return update_addon.send(addon, None, "OVERWRITE", connection)
