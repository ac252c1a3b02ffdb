"""The versions of an add-on that EKS offers, and their configuration schemas."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Offer:
    """What EKS offers of one add-on."""

    versions: Mapping[str, tuple[str, ...]]
    """The Kubernetes versions that each version runs on."""
    defaults: Mapping[str, str]
    """By Kubernetes version."""
    schemas: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By version, for those in use."""
    current: bool = False
    """Just read from EKS. A lock file misses what was released after it."""

    def supported(self, kubernetes: str) -> tuple[str, ...]:
        return tuple(version for version, runs_on in self.versions.items() if kubernetes in runs_on)
