"""Answers the live source's reads of Kubernetes from a snapshot."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from eksready.clients.kubernetes import Kubernetes, KubernetesError
from eksready.clients.kubernetes_lists import Selector
from eksready.model.cluster import NOT_SAVED
from eksready.model.configuration import lookup
from eksready.model.manifests import Json
from eksready.sources.snapshot.file import KubernetesRead, key_of
from eksready.sources.snapshot.kubernetes_fields import HELM_REVISION, KINDS

T = TypeVar("T")

_FORBIDDEN = 403


def key_of_read(read: KubernetesRead) -> bytes:
    return key_of(read.kind, read.namespace, read.name, read.labels, read.fields)


class SavedKubernetes(Kubernetes):
    def __init__(self, reads: Iterable[KubernetesRead] = ()) -> None:
        self._reads = {key_of_read(each): each for each in reads}
        self._by_namespace: dict[str, dict[str, list[Json]]] = {}

    def read(
        self, kind: str, convert: Callable[[Json], T], namespace: str | None = None, **selectors: Selector
    ) -> tuple[T, ...]:
        labels, fields = (dict(selectors.get(each, {})) for each in ("labels", "fields"))
        if kind not in KINDS or not KINDS[kind].is_listed:
            return tuple(map(convert, self._items(KubernetesRead(kind, namespace or "", labels=labels, fields=fields))))
        wanted = [(tuple(key.split(".")), x) for key, x in fields.items()]
        wanted += [(("metadata", "labels", key), x) for key, x in labels.items()]
        found = self._listed(kind, namespace or "")
        return tuple(convert(each) for each in found if all(_has(each, *x) for x in wanted))

    def read_metadata(
        self, kind: str, convert: Callable[[Json], T], namespace: str | None = None, **selectors: Selector
    ) -> tuple[T, ...]:
        saved_as = HELM_REVISION if kind == "Secret" else kind
        return self.read(saved_as, lambda x: convert(x["metadata"]), namespace, labels=selectors.get("labels", {}))

    def get(self, kind: str, namespace: str | None, name: str) -> Json | None:
        return next(iter(self._items(KubernetesRead(kind, namespace or "", name))), None)

    def close(self) -> None:
        pass

    def _listed(self, kind: str, namespace: str) -> Sequence[Json]:
        try:
            everywhere = self._items(KubernetesRead(kind))
        except KubernetesError as error:
            # One who may not list the whole cluster may still list a namespace.
            if not namespace or error.status != _FORBIDDEN or not self._find(KubernetesRead(kind, namespace)):
                raise
            return self._items(KubernetesRead(kind, namespace))
        if namespace and kind not in self._by_namespace:
            self._by_namespace[kind] = defaultdict(list)
            for each in everywhere:
                self._by_namespace[kind][each["metadata"].get("namespace")].append(each)
        return self._by_namespace[kind][namespace] if namespace else everywhere

    def _items(self, wanted: KubernetesRead) -> Sequence[Json]:
        saved = self._find(wanted)
        if saved is None:
            raise KubernetesError(f"{' '.join(filter(None, (wanted.kind, wanted.name)))}: {NOT_SAVED}")
        if saved.failure:
            raise KubernetesError(saved.failure.message, saved.failure.status)
        return saved.items

    def _find(self, wanted: KubernetesRead) -> KubernetesRead | None:
        return self._reads.get(key_of_read(wanted))


def _has(item: Json, path: tuple[str, ...], wanted: str | Sequence[str]) -> bool:
    value = lookup(item, path)
    return value == wanted if isinstance(wanted, str) else value in wanted
