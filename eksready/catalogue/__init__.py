"""Everything that is particular to an add-on, as data."""

from eksready.catalogue.entries import CATALOGUE, IDENTITY_AGENT
from eksready.catalogue.stored_data import StoredData
from eksready.catalogue.traits import AddonTraits, WorkloadTraits
from eksready.model.installations import Installation

__all__ = ["CATALOGUE", "IDENTITY_AGENT", "AddonTraits", "StoredData", "WorkloadTraits", "traits_of"]


def traits_of(addon: Installation | str) -> AddonTraits:
    """An add-on that is neither listed nor described goes after compute, and is diagnosed from its live workloads."""
    name, told = (addon, None) if isinstance(addon, str) else (addon.name, addon.spec.description)
    if told is None:
        return CATALOGUE.get(name) or AddonTraits(name, namespace="")
    workloads = tuple(WorkloadTraits(x.name, prefix=x.prefix, tolerations=x.tolerations) for x in told.deployments)
    return AddonTraits(name, told.namespace, workloads, before_compute=told.before_compute)
