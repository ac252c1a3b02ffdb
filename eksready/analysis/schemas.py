"""An add-on's configuration against the schema of its version, or of the nearest version whose schema is known."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from eksready.analysis import json_schema, offers
from eksready.catalogue import offers as shipped
from eksready.catalogue.traits import version_key
from eksready.model.addons import Addon
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.offers import Offer
from eksready.model.unknown import Maybe, Unknown, known_or

Schema = Mapping[str, Any]


class Verdict(NamedTuple):
    """What one version's schema says of an add-on's values."""

    version: str
    schema: Schema
    faults: Sequence[json_schema.Fault]
    is_shipped: bool
    is_certain: bool
    """EKS will judge by this very schema."""


def values_of(addon: Addon) -> Maybe[Mapping[str, Any]]:
    """As far as they are known, with ``LATE`` for each that is not."""
    return addon.spec.configuration if addon.spec.written is None else addon.spec.written


def is_accepted(addon: Addon) -> bool:
    """EKS has accepted the values of an add-on that keeps them and its version."""
    change = addon.change
    stays = change and not creates(change) and change.changed.isdisjoint({"addon_version", "configuration_values"})
    return addon.applied or bool(stays)


def is_too_new(addon: Addon) -> bool:
    """It is pinned to a version after the last in the shipped facts, and nothing else has that one's schema."""
    version, recorded = addon.spec.version, shipped.offer(addon.name)
    if isinstance(version, Unknown) or not recorded:
        return False
    has_own = isinstance(addon.offer, Offer) and version in addon.offer.schemas
    return not has_own and version_key(version) > max(map(version_key, recorded.versions))


def judge(cluster: Cluster, addon: Addon) -> Maybe[Verdict]:
    """Where its version may be one of several, the first verdict that finds no fault, or else the likeliest."""
    values = values_of(addon)
    if isinstance(values, Unknown):
        return values
    verdicts = []
    for version, is_certain in _likely_versions(cluster, addon):
        own = addon.offer.schemas.get(version) if isinstance(addon.offer, Offer) else None
        if (schema := shipped.schema(addon.name, version) if own is None else own) is not None:
            try:
                verdicts.append(Verdict(version, schema, json_schema.faults(schema, values), own is None, is_certain))
            except json_schema.SchemaError:
                return Unknown("the schema of its version could not be applied")
            if is_certain or not verdicts[-1].faults:
                return verdicts[-1]
    return verdicts[0] if verdicts else Unknown(offers.why_unread(addon) or "no schema of it is known")


def doubt(cluster: Cluster, addon: Addon, verdict: Verdict) -> str:
    """Why a verdict that finds no fault is no all-clear. Empty if it is as near to one as there can be."""
    version, kubernetes = addon.spec.version, cluster.spec.version
    if isinstance(version, str):
        return "" if version == verdict.version else offers.why_unread(addon) or f"no schema of {version} is known"
    if not offers.is_chosen_by_eks(addon, kubernetes):
        return version.reason
    if isinstance(kubernetes, Unknown):
        return f"the cluster's version is not known: {kubernetes.reason}"
    offer = offers.of(addon, kubernetes)
    return "" if offer and offer.supported(kubernetes) else f"its versions for Kubernetes {kubernetes} are not known"


def accepting_version(cluster: Cluster, addon: Addon, verdict: Verdict) -> str:
    """The first later version for this Kubernetes that the shipped facts know to take the values. Empty if none."""
    offer, kubernetes = shipped.offer(addon.name), known_or(cluster.spec.version, "")
    supported = offer.supported(kubernetes) if offer else ()
    for version in sorted((x for x in supported if version_key(x) > version_key(verdict.version)), key=version_key):
        schema = shipped.schema(addon.name, version)
        if schema is not None and not json_schema.faults(schema, values_of(addon)):
            return version
    return ""


def _likely_versions(cluster: Cluster, addon: Addon) -> Iterator[tuple[str, bool]]:
    """The versions that the add-on may get, the likeliest first, each with whether that is certain."""
    version, kubernetes = addon.spec.version, cluster.spec.version
    offer, recorded = offers.of(addon, kubernetes), shipped.offer(addon.name)
    if isinstance(version, str):
        yield version, True
        ordered = sorted(recorded.versions if recorded else (), key=version_key)
        before = sum(version_key(each) < version_key(version) for each in ordered)
        yield from ((each, False) for each in ordered[max(before - 1, 0) : before + 1])
        return
    default = offer.defaults.get(known_or(kubernetes, ""), "") if offer else ""
    if offer and default:
        # The shipped facts know the default of one day, and it moves.
        yield default, version == DEFAULT_VERSION and not offer.as_of
        if version == DEFAULT_VERSION and offer.as_of:
            return
    yield from ((offers.newest(each, kubernetes), False) for each in (offer, recorded) if each)
