"""The lock file's contents and format."""

import json
import os
from collections.abc import Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Any, TypedDict

from eksready.errors import InputError
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.offers import Offer
from eksready.model.unknown import Maybe, Unknown
from eksready.schema_versions import refuse_newer
from eksready.text_files import read_text, write_atomically

FILE_NAME = "eksready.lock.json"
SCHEMA_VERSION = 1

_ADVICE = "Restore it, or delete it and run `eksready lock`."


@frozen
class Lock:
    """What EKS offered of each add-on when it was recorded, and the versions that were chosen from that."""

    offers: Mapping[str, Offer] = field(default_factory=dict)
    pins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By add-on, then by Kubernetes version."""

    def pinned(self, addon: str, kubernetes: Maybe[str]) -> str | None:
        return None if isinstance(kubernetes, Unknown) else self.pins.get(addon, {}).get(kubernetes)

    def applied_to(self, cluster: Cluster) -> Cluster:
        """Gives each locked add-on its versions and schemas, for the rules. It changes no add-on's version."""
        addons = (replace(x, offer=self.offers[x.name]) if x.name in self.offers else x for x in cluster.addons)
        return replace(cluster, addons=tuple(addons)) if self.offers else cluster


def find(folder: Path) -> Lock:
    """The lock file in this folder, or an empty lock."""
    return load(folder / FILE_NAME) if os.path.lexists(folder / FILE_NAME) else Lock()


class _Entry(TypedDict):
    """One add-on, as the file has it."""

    versions: dict[str, str]
    """The Kubernetes versions that each version runs on, with spaces between them."""
    defaults: dict[str, str]
    schemas: dict[str, dict[str, Any]]
    pinned: dict[str, str]


class _File(TypedDict):
    addons: dict[str, Any]


def load(path: Path) -> Lock:
    """Raises InputError, with the add-on and the key that are wrong."""
    import msgspec  # Deferred: most checks have no lock file.

    data, where = _json_in(path), ""
    version = data.get("schema_version") if isinstance(data, dict) else None
    refuse_newer(path, version, SCHEMA_VERSION)
    if version != SCHEMA_VERSION:
        raise InputError(f"{path} is not a lock file: schema_version must be the number {SCHEMA_VERSION}. {_ADVICE}")
    entries: dict[str, _Entry] = {}
    try:
        # One at a time, since msgspec's messages do not give the keys of a dict.
        for name, entry in msgspec.convert(data, _File)["addons"].items():
            where = f"in the entry for {name}, "
            entries[name] = msgspec.convert(entry, _Entry)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{path} is not a lock file: {where}{error}. {_ADVICE}") from None
    return Lock({name: _offer(x) for name, x in entries.items()}, {name: x["pinned"] for name, x in entries.items()})


def _json_in(path: Path) -> object:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if "\n<<<<<<<" in text:
            fault = "has a merge conflict"
        else:
            fault = f"is not valid JSON ({error})" if text.strip() else "is empty"
        raise InputError(f"{path} {fault}. {_ADVICE}") from None


def _offer(entry: _Entry) -> Offer:
    versions = {version: tuple(text.split()) for version, text in entry["versions"].items()}
    return Offer(versions, entry["defaults"], entry["schemas"])


def save(lock: Lock, path: Path) -> None:
    """The same lock gives the same bytes. Each version is one line, so that a refresh makes a short diff."""
    addons = {
        name: {
            "pinned": lock.pins.get(name, {}),
            "defaults": offer.defaults,
            "versions": {version: " ".join(sorted(runs_on)) for version, runs_on in offer.versions.items()},
            "schemas": offer.schemas,
        }
        for name, offer in lock.offers.items()
    }
    write_atomically(
        path, json.dumps({"schema_version": SCHEMA_VERSION, "addons": addons}, indent=2, sort_keys=True) + "\n"
    )
