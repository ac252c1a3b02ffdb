"""The lock file, as synth uses it."""

from dataclasses import replace
from pathlib import Path

from eksready.errors import InputError
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.offers import Offer
from eksready.model.unknown import Unknown, known_or
from eksready.sources import lock
from eksready_cdktf import terraform


def read(owner: str, path: str | Path | None) -> lock.Lock:
    """cdktf runs the app in the folder of cdktf.json, which is where the file usually is."""
    try:
        return lock.find(Path.cwd()) if path is None else lock.load(Path(path))
    except InputError as error:
        raise ValueError(f"{owner}: {error}") from None


def applied(locked: lock.Lock, cluster: Cluster) -> Cluster:
    cluster = locked.applied_to(cluster)
    return replace(cluster, addons=tuple(map(_without_schema_for_tokens, cluster.addons)))


def _without_schema_for_tokens(addon: Addon) -> Addon:
    """A schema would judge a token's placeholder, and not its value."""
    if isinstance(addon.offer, Offer) and terraform.has_tokens(known_or(addon.spec.configuration, {})):
        return replace(addon, offer=replace(addon.offer, schemas={}))
    return addon


def warnings(locked: lock.Lock, cluster: Cluster) -> list[str]:
    if isinstance(cluster.spec.version, Unknown):
        return []
    return [
        f"The lock file pins {addon.name}, but not for Kubernetes {cluster.spec.version}, so it gets EKS's default. "
        f"Run `eksready lock --kubernetes {cluster.spec.version}`."
        for addon in cluster.addons
        if addon.spec.version == DEFAULT_VERSION and locked.pins.get(addon.name)
    ]
