"""Everything that is particular to an add-on, as data."""

from dataclasses import replace

from eksready.catalogue.chart_traits import ChartTraits
from eksready.catalogue.entries import CATALOGUE, CHARTS, OUTLINES
from eksready.catalogue.entries.core import IDENTITY_AGENT
from eksready.catalogue.stored_data import StoredData
from eksready.catalogue.traits import AddonTraits, WorkloadTraits
from eksready.model.installations import Installation
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.model.wording import is_near

__all__ = [
    "CATALOGUE",
    "CHARTS",
    "IDENTITY_AGENT",
    "AddonTraits",
    "ChartTraits",
    "StoredData",
    "WorkloadTraits",
    "chart_of",
    "is_slip",
    "traits_of",
]


def traits_of(addon: Installation | str) -> AddonTraits:
    """An add-on that is neither listed nor described goes after compute, and is diagnosed from its live workloads.

    A description takes the place of the catalogue's workloads, and leaves the rest of an entry as it is.
    """
    name, told = (addon, None) if isinstance(addon, str) else (addon.name, addon.spec.description)
    listed = chart_of(addon) if isinstance(addon, Release) else CATALOGUE.get(name) or _of_controller(addon)
    listed = listed or AddonTraits(name, namespace="", service_account=_crashing_as(addon))
    if told is None:
        return listed
    return replace(
        listed,
        namespace=told.namespace,
        workloads=tuple(WorkloadTraits(x.name, prefix=x.prefix, tolerations=x.tolerations) for x in told.deployments),
        runs_on="",
        before_compute=told.before_compute,
    )


def _of_controller(addon: Installation | str) -> ChartTraits | None:
    """For a chart's software that was found by its workload alone, as when Argo CD renders the chart."""
    if type(addon) is not Installation or addon.name not in CHARTS or addon.status is None:
        return None
    found = known_or(addon.status.workloads, ())
    return replace(CHARTS[addon.name], service_account=found[0].service_account) if found else None


def _crashing_as(addon: Installation | str) -> str:
    """The service account of a release's pods that crash. Its role, if it has one, is then worth judging."""
    if not isinstance(addon, Release) or addon.status is None or not addon.applied:
        return ""
    own = (x for x in known_or(addon.status.workloads, ()) if x.pod.namespace == addon.spec.namespace)
    return next((pod.service_account for x in own for pod in x.pods if pod.waiting == "CrashLoopBackOff"), "")


def chart_of(release: Release) -> ChartTraits | None:
    """The entry of its chart, with the names that its objects have in this release."""
    # A release of any chart may happen to have the name of a well-known one.
    if (outline := OUTLINES.get(release.spec.chart)) or release.name not in CHARTS:
        return outline
    return CHARTS[release.name].of_release(release)


def is_slip(account: str, meant: str) -> bool:
    """Whether a service account's name is so like that of an add-on's that it was meant for it."""
    return is_near(account, meant) and all(account != each.service_account for each in CATALOGUE.values())
