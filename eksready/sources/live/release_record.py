"""What a Helm release's record says of who made it, and from what.

This is the one reader of a release's Secret. It serves ``apply`` and ``recover``, for a release that has failed, is
locked, or has secrets that no plan shows. The values are compared with the code's, or withheld, and never shown.
"""

import base64
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import field
from datetime import datetime
from typing import Any

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.frozen import frozen
from eksready.model.manifests import Json
from eksready.model.releases import Release

# A Secret holds 1 MiB, which can unpack to a thousand times that.
_LARGEST = 64 * 2**20
_PROVIDER = re.compile(r"terraform-provider-helm(?:_v?(?P<major>\d+)\..*|\.exe)?")


@frozen
class Hook:
    name: str
    events: frozenset[str]
    phase: str = ""
    """Of its last run, such as Succeeded or Failed. Empty if it has not run."""

    @property
    def has_succeeded(self) -> bool:
        return self.phase == "Succeeded"


@frozen
class Revision:
    """One Secret, from its metadata."""

    number: int
    status: str
    writers: frozenset[str]
    """The programs that Kubernetes names as the managers of its data."""

    @property
    def is_by_terraform(self) -> bool:
        return bool(self.writers) and all(map(_PROVIDER.fullmatch, self.writers))

    @property
    def is_by_old_provider(self) -> bool:
        """Before version 3, the provider keeps a failed install in the state."""
        return any(x and x["major"] and int(x["major"]) < 3 for x in map(_PROVIDER.fullmatch, self.writers))


@frozen
class Record:
    """A release's newest revision, with the list of them all."""

    revisions: tuple[Revision, ...]
    """Oldest first."""
    uid: str
    resource_version: str
    first_deployed: datetime
    """Every revision has the same, so it tells this release from an earlier or a later one of its name."""
    last_deployed: datetime
    chart: str = ""
    version: str = ""
    hooks: tuple[Hook, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)


def read(connection: Connection, release: Release) -> Record:
    """``release`` has its status. Raises KubernetesError, whose message quotes nothing of the Secret."""
    kubernetes, namespace = connection.kubernetes, release.spec.namespace
    labels = {"owner": "helm", "name": release.spec.release}
    revisions = kubernetes.read_metadata("Secret", _revision, namespace, labels=labels)
    secret = kubernetes.get("Secret", namespace, release.record)
    if secret is None:
        raise KubernetesError(f"{release.record} was deleted while it was being read", 404)
    try:
        return parse(secret, tuple(sorted(filter(None, revisions), key=lambda each: each.number)))
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError, zlib.error):
        raise KubernetesError(f"the Secret {namespace}/{release.record} holds no record of Helm's", 422) from None


def _revision(metadata: Json) -> Revision | None:
    labels = metadata["labels"]
    writers = (x.get("manager", "") for x in metadata.get("managedFields") or () if "f:data" in x.get("fieldsV1", ()))
    number = labels.get("version", "")
    return Revision(int(number), labels.get("status", ""), frozenset(writers)) if number.isdecimal() else None


def parse(secret: Json, revisions: tuple[Revision, ...]) -> Record:
    packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
    record = json.loads(zlib.decompressobj(wbits=31).decompress(packed, _LARGEST))
    chart = record["chart"]["metadata"]
    return Record(
        revisions,
        secret["metadata"]["uid"],
        secret["metadata"]["resourceVersion"],
        datetime.fromisoformat(record["info"]["first_deployed"]),
        datetime.fromisoformat(record["info"]["last_deployed"]),
        chart["name"],
        chart["version"],
        tuple(
            Hook(x["name"], frozenset(x.get("events") or ()), (x.get("last_run") or {}).get("phase") or "")
            for x in record.get("hooks") or ()
        ),
        record.get("config") or {},
    )
