"""The versions of an add-on that EKS offers, and their configuration schemas."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from eksready.frozen import frozen
from eksready.model.unknown import Unknown

NOT_LOCKED = Unknown("there is no lock file entry for it")
"""In place of an offer, where EKS was not asked either. The shipped facts then answer."""


@frozen
class Offer:
    """What EKS offers of one add-on, as EKS itself, a lock file or the shipped facts tell it."""

    versions: Mapping[str, tuple[str, ...]]
    """The Kubernetes versions that each version runs on."""
    defaults: Mapping[str, str]
    """By Kubernetes version."""
    schemas: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By version, for those in use."""
    current: bool = False
    """Just read from EKS. A lock file and the shipped facts miss what was released after them."""
    architectures: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By version, such as ``amd64``. A lock file has none."""
    compute_types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By version, such as ``ec2``, ``fargate`` and ``hyperpod``. A lock file has none."""
    as_of: str = ""
    """For the shipped facts, the day on which they were recorded."""

    def supported(self, kubernetes: str) -> tuple[str, ...]:
        return tuple(version for version, runs_on in self.versions.items() if kubernetes in runs_on)
