"""Reads a list of Kubernetes objects page by page, in time and memory that a large cluster can afford."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypedDict

import msgspec

from eksready.clients.deadline import started
from eksready.model.manifests import Json

Selector = Mapping[str, str | Sequence[str]]
"""By a label or a field, the value that it must have, or the values of which it must have one."""

_PAGE = 500


class _Position(msgspec.Struct, rename={"token": "continue"}):
    token: str | None = None


class _Page(msgspec.Struct):
    items: list[msgspec.Raw] | None
    """An empty list of metadata has null."""
    metadata: _Position = msgspec.field(default_factory=_Position)


class _PodMetadata(TypedDict, total=False):
    """All but ``managedFields``, which are half of a pod, and which nothing reads of one."""

    name: Any
    generateName: Any
    namespace: Any
    uid: Any
    resourceVersion: Any
    generation: Any
    creationTimestamp: Any
    deletionTimestamp: Any
    deletionGracePeriodSeconds: Any
    labels: Any
    annotations: Any
    ownerReferences: Any
    finalizers: Any


class _Pod(TypedDict, total=False):
    metadata: _PodMetadata
    spec: Any
    status: Any


_PAGES = msgspec.json.Decoder(_Page)
_PODS = msgspec.json.Decoder(_Pod)
_OBJECTS = msgspec.json.Decoder(dict[str, Any])


def items(kind: str, get: Callable[[Mapping[str, str]], bytes], labels: Selector, fields: Selector) -> Iterator[Json]:
    """``get`` answers a query. The server works on the next page while the caller takes in this one."""
    query = {"limit": str(_PAGE), "labelSelector": _spelled(labels), "fieldSelector": _spelled(fields)}
    query = {key: value for key, value in query.items() if value}
    decoder, reply = _PODS if kind == "Pod" else _OBJECTS, get(query)
    while True:
        page = _PAGES.decode(reply)
        following = started(partial(get, {**query, "continue": token})) if (token := page.metadata.token) else None
        for item in page.items or ():
            yield decoder.decode(item)
        if following is None:
            return
        reply = following.result()


def _spelled(selector: Selector) -> str:
    return ",".join(
        f"{key}={value}" if isinstance(value, str) else f"{key} in ({','.join(sorted(value))})"
        for key, value in selector.items()
    )
