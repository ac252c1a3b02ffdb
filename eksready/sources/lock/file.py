"""The lock file's contents and format."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from eksready.errors import InputError
from eksready.model.cluster import Cluster
from eksready.model.offers import Offer
from eksready.model.unknown import Maybe, Unknown
from eksready.schema_versions import refuse_newer
from eksready.text_files import read_text, write_atomically

FILE_NAME = "eksready.lock.json"
SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Lock:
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


def load(path: Path) -> Lock:
    advice = "Restore it, or delete it and run `eksready lock`."
    text = read_text(path)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = (
            "has a merge conflict"
            if "\n<<<<<<<" in text
            else "is empty"
            if not text.strip()
            else f"is not valid JSON ({error})"
        )
        raise InputError(f"{path} {fault}. {advice}") from None
    version = data.get("schema_version") if isinstance(data, dict) else None
    refuse_newer(path, version, SCHEMA_VERSION)
    try:
        if version != SCHEMA_VERSION:
            raise ValueError(f"schema_version must be the number {SCHEMA_VERSION}")
        entries = _table(data, "addons", dict)
        offers = {name: _offer(entry) for name, entry in entries.items()}
        return Lock(offers, {name: _table(entry, "pinned", str) for name, entry in entries.items()})
    except ValueError as error:
        raise InputError(f"{path} is not a lock file: {error}. {advice}") from None


def _offer(entry: dict[str, Any]) -> Offer:
    versions = {version: tuple(text.split()) for version, text in _table(entry, "versions", str).items()}
    return Offer(versions, _table(entry, "defaults", str), _table(entry, "schemas", dict))


def _table(parent: dict[str, Any], key: str, kind: type) -> dict[str, Any]:
    table = parent.get(key)
    if not isinstance(table, dict) or not all(isinstance(value, kind) for value in table.values()):
        raise ValueError(f"{key} must be an object of {'objects' if kind is dict else 'strings'}")
    return table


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
