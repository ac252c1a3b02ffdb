"""The fields over which EKS reports a conflict, and a copy of their objects for a repair that overwrites them."""

import re

from eksready.catalogue import traits_of
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.clients.kubernetes_kinds import is_known_kind
from eksready.model.addons import CONFLICTING_FIELD, Addon
from eksready.rules.health_codes import CONFLICT
from eksready.state_home import save_objects


def conflicts(addon: Addon) -> list[re.Match[str]]:
    issues = addon.status.issues if addon.status else ()
    return [match for each in issues if each.code == CONFLICT for match in CONFLICTING_FIELD.finditer(each.message)]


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
