"""The lock file, as synth uses it."""

from dataclasses import replace
from pathlib import Path

from eksready.errors import InputError
from eksready.model.cluster import Cluster
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.offers import NOT_LOCKED
from eksready.model.unknown import Unknown
from eksready.sources import lock


def read(owner: str, path: str | Path | None) -> lock.Lock:
    """The CLI runs the app in the folder of cdktf.json, which is where the file usually is."""
    try:
        return lock.find(Path.cwd()) if path is None else lock.load(Path(path))
    except InputError as error:
        raise ValueError(f"{owner}: {error}") from None


def applied(locked: lock.Lock, cluster: Cluster) -> Cluster:
    """An add-on that the file lacks is judged by the shipped facts."""
    return locked.applied_to(replace(cluster, addons=tuple(replace(x, offer=NOT_LOCKED) for x in cluster.addons)))


def warnings(locked: lock.Lock, cluster: Cluster) -> list[str]:
    if isinstance(cluster.spec.version, Unknown):
        return []
    return [
        f"The lock file pins {addon.name}, but not for Kubernetes {cluster.spec.version}, so it gets EKS's default. "
        f"Run `eksready lock --kubernetes {cluster.spec.version}`."
        for addon in cluster.addons
        if addon.spec.version == DEFAULT_VERSION and locked.pins.get(addon.name)
    ]
