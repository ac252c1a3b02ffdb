"""What Kubernetes objects of different kinds have in common."""

from datetime import datetime, timedelta

from eksready.model.manifests import Json


def age_of(timestamp: str | None, now: datetime) -> timedelta:
    return max(now - datetime.fromisoformat(timestamp), timedelta()) if timestamp else timedelta()


def condition_of(item: Json, name: str) -> Json:
    conditions = (item.get("status") or {}).get("conditions") or ()
    return next((each for each in conditions if each.get("type") == name), {})
