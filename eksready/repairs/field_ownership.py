"""Giving up the fields that eksready owns through a patch, so that EKS's next apply does not conflict with it."""

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import FIELD_MANAGER, KubernetesError
from eksready.model.addons import Addon
from eksready.model.unknown import known_or


def release(connection: Connection, addon: Addon) -> None:
    """The values stay as they are."""
    for workload in (each for each in known_or(addon.status.workloads, ()) if each.patched) if addon.status else ():
        where = (workload.kind, workload.pod.namespace, workload.name)
        for attempts_left in (2, 1, 0):
            item = connection.kubernetes.get(*where)
            if item is None:
                break
            metadata = item["metadata"]
            others = [each for each in metadata.get("managedFields", ()) if each.get("manager") != FIELD_MANAGER]
            changes = {"resourceVersion": metadata["resourceVersion"], "managedFields": others}
            try:
                connection.kubernetes.patch(*where, {"metadata": changes})
                break
            except KubernetesError as error:
                if error.status != 409 or not attempts_left:
                    raise
