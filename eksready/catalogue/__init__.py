"""Everything that is particular to an add-on, as data."""

from eksready.catalogue.entries import CATALOGUE, IDENTITY_AGENT
from eksready.catalogue.traits import AddonTraits, WorkloadTraits

__all__ = ["CATALOGUE", "IDENTITY_AGENT", "AddonTraits", "WorkloadTraits", "traits_of"]


def traits_of(name: str) -> AddonTraits:
    """An add-on that is not listed goes after compute, and is diagnosed from its live workloads."""
    return CATALOGUE.get(name) or AddonTraits(name, namespace="")
