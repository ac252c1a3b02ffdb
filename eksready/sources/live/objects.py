"""What Kubernetes objects of different kinds have in common."""

from datetime import datetime, timedelta

from eksready.model.manifests import Json


def age_of(timestamp: str | None, now: datetime) -> timedelta:
    return max(now - datetime.fromisoformat(timestamp), timedelta()) if timestamp else timedelta()


def release_of(metadata: Json) -> str:
    """The id of the Helm release that owns an object, or "". A label shows only that a chart was rendered."""
    annotations = metadata.get("annotations") or {}
    name, namespace = (annotations.get(f"meta.helm.sh/release-{each}") for each in ("name", "namespace"))
    return f"{namespace}/{name}" if name and namespace else ""


def condition_of(item: Json, name: str) -> Json:
    conditions = (item.get("status") or {}).get("conditions") or ()
    return next((each for each in conditions if each.get("type") == name), {})
