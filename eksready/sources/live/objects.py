"""What Kubernetes objects of different kinds have in common."""

from datetime import datetime, timedelta

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.manifests import Json
from eksready.model.unknown import Maybe, Unknown


def age_of(timestamp: str | None, now: datetime) -> timedelta:
    return max(now - datetime.fromisoformat(timestamp), timedelta()) if timestamp else timedelta()


def last_written(item: Json, now: datetime) -> timedelta | None:
    """How long ago any client last changed it. None if that is not recorded."""
    times = [each.get("time") for each in item["metadata"].get("managedFields") or ()]
    return min(age_of(each, now) for each in times) if times and all(times) else None


def config_map(connection: Connection, namespace: str, name: str) -> Maybe[Json] | None:
    try:
        return connection.kubernetes.get("ConfigMap", namespace, name)
    except KubernetesError as error:
        return Unknown(str(error))


def release_of(metadata: Json) -> str:
    """The id of the Helm release that owns an object, or "". A label shows only that a chart was rendered."""
    annotations = metadata.get("annotations") or {}
    name, namespace = (annotations.get(f"meta.helm.sh/release-{each}") for each in ("name", "namespace"))
    return f"{namespace}/{name}" if name and namespace else ""


def condition_of(item: Json, name: str) -> Json:
    conditions: list[Json] = (item.get("status") or {}).get("conditions") or []
    for each in conditions:
        if each.get("type") == name:
            return each
    return {}
