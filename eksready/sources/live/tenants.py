"""The pods that would be lost with a node."""

from collections import defaultdict
from collections.abc import Collection

from eksready.clients.connection import Connection
from eksready.model.installations import DAEMON_SET
from eksready.model.manifests import Json

_FEW_NODES = 3


def read_tenants(connection: Connection, nodes: Collection[str]) -> dict[str, list[str]]:
    """The pods, other than those of DaemonSets and the node's own, that each of these nodes runs."""
    selections = [{"spec.nodeName": name} for name in nodes] if len(nodes) <= _FEW_NODES else [{}]
    found = defaultdict(list)
    for fields in selections:
        for node, pod in filter(None, connection.kubernetes.read("Pod", _tenant, fields=fields)):
            if node in nodes:
                found[node].append(pod)
    return dict(found)


def _tenant(item: Json) -> tuple[str, str] | None:
    metadata = item["metadata"]
    owners = {each["kind"] for each in metadata.get("ownerReferences") or () if each.get("controller")}
    if owners & {DAEMON_SET, "Node"} or (item.get("status") or {}).get("phase") in ("Succeeded", "Failed"):
        return None
    return item["spec"].get("nodeName", ""), f"{metadata['namespace']}/{metadata['name']}"
