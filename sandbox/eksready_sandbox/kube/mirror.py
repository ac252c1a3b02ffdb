"""A local copy of one kind of object, kept current by a watch, so that an idle cluster costs no requests."""

import contextlib
import threading

from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.client import Kube, KubeError, Unreachable


class Mirror:
    """The objects under one API path."""

    def __init__(self, kube: Kube, path: str, changed: threading.Event, stopped: threading.Event) -> None:
        self._kube = kube
        self._path = path
        self._changed = changed
        self._stopped = stopped
        self._lock = threading.Lock()
        self._objects: dict[tuple[str, str], Json] = {}
        self._deleted: set[str] = set()
        threading.Thread(target=self._follow, daemon=True).start()

    def all(self) -> list[Json]:
        """Every object. They are shared, so do not change them."""
        with self._lock:
            return list(self._objects.values())

    def get(self, name: str, namespace: str = "") -> Json | None:
        """One object."""
        return self._objects.get((namespace, name))

    def put(self, item: Json) -> None:
        """Take in the reply to a write, so that the writer does not act again before the watch catches up."""
        with self._lock:
            known = self._objects.get(_key(item))
            if item["metadata"]["uid"] not in self._deleted and (known is None or _version(known) < _version(item)):
                self._objects[_key(item)] = item

    def _drop(self, item: Json) -> None:
        with self._lock:
            self._deleted.add(item["metadata"]["uid"])
            known = self._objects.get(_key(item))
            if known and known["metadata"]["uid"] == item["metadata"]["uid"]:
                del self._objects[_key(item)]

    def _follow(self) -> None:
        while not self._stopped.is_set():
            with contextlib.suppress(KubeError, Unreachable):
                self._list_and_watch()
            self._stopped.wait(0.5)

    def _list_and_watch(self) -> None:
        listing = self._kube.request("GET", self._path)
        present = {item["metadata"]["uid"] for item in listing["items"]}
        for item in self.all():
            if item["metadata"]["uid"] not in present and _version(item) <= _version(listing):
                self._drop(item)
        for item in listing["items"]:
            self.put(item)
        self._changed.set()
        for event in self._kube.watch(self._path, resourceVersion=listing["metadata"]["resourceVersion"]):
            if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                return
            (self._drop if event["type"] == "DELETED" else self.put)(event["object"])
            self._changed.set()


def _key(item: Json) -> tuple[str, str]:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def _version(item: Json) -> int:
    return int(item["metadata"]["resourceVersion"])
