"""Reading and deleting Kubernetes objects for a teardown, with their secrets kept out of the audit log."""

from collections.abc import Mapping
from typing import Any

from eksready.clients.kubernetes import Kubernetes, KubernetesError
from eksready.commands.teardown.removal import Kept, Removal, removal
from eksready.model.manifests import Json
from eksready.sources.live import redaction

# These hold a controller's own settings, which may be anything.
_FREE_TEXT = frozenset({"annotations", "options"})
# Not that of a pod, for its environment and arguments, of a route, for its headers, or of an EC2NodeClass,
# for its user data.
_SPEC_IS_RECORDED = frozenset(
    {"Service", "Ingress", "Gateway", "TargetGroupBinding", "NodePool", "NodeClaim", "PodDisruptionBudget"}
)


def custom(kubernetes: Kubernetes, kind: str) -> tuple[Json, ...]:
    """Every object of a kind whose definition may not be installed."""
    try:
        return kubernetes.read(kind, dict)
    except KubernetesError as error:
        if error.status == 404:
            return ()
        raise


def if_allowed(kubernetes: Kubernetes, kind: str) -> tuple[Json, ...] | Kept:
    """``custom``, for a kind whose objects keep no cluster and no VPC from being deleted."""
    try:
        return custom(kubernetes, kind)
    except KubernetesError as error:
        if error.status != 403:
            raise
        return Kept(f"any {kind}", str(error), blocks=False)


def finalizers_of(item: Json) -> list[str]:
    return list(item["metadata"].get("finalizers") or ())


def deletion(kubernetes: Kubernetes, kind: str, item: Json, why: str) -> Removal:
    metadata = item["metadata"]
    namespace, name = metadata.get("namespace"), metadata["name"]

    def delete() -> None:
        try:
            kubernetes.delete(kind, namespace, name)
        except KubernetesError as error:
            # A webhook's refusal can quote the object.
            raise KubernetesError(redaction.without(redaction.secrets_in(item), str(error)), error.status) from None

    waits_for = ""
    if metadata.get("deletionTimestamp"):
        finalizers = ", ".join(finalizers_of(item))
        waits_for = f"its controller has not released {finalizers}" if finalizers else "it is terminating"
    before = {"uid": metadata.get("uid"), "spec": _recorded(item.get("spec")) if kind in _SPEC_IS_RECORDED else None}
    return removal(f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}", why, before, delete, waits_for)


def _recorded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _recorded(below) for key, below in value.items() if key not in _FREE_TEXT}
    return [_recorded(each) for each in value] if isinstance(value, list) else value
