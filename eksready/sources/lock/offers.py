"""What EKS offers of an add-on. These calls need no cluster."""

import json
from collections.abc import Iterable
from dataclasses import replace

from eksready.clients.aws import Aws, asking, if_allowed
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.offers import Offer
from eksready.model.unknown import Maybe, Unknown, known_or


def read_offer(aws: Aws, name: str) -> Offer:
    """Without schemas. It has no versions if EKS has no such add-on."""
    versions: dict[str, tuple[str, ...]] = {}
    defaults, architectures, compute_types = {}, {}, {}
    with asking():
        pages = aws.eks.get_paginator("describe_addon_versions").paginate(addonName=name)
        for entry in (x for page in pages for addon in page.get("addons", ()) for x in addon.get("addonVersions", ())):
            version, fits = entry["addonVersion"], entry.get("compatibilities", ())
            versions[version] = tuple(sorted({*versions.get(version, ()), *(each["clusterVersion"] for each in fits)}))
            defaults.update({each["clusterVersion"]: version for each in fits if each.get("defaultVersion")})
            architectures[version] = tuple(entry.get("architecture", ()))
            compute_types[version] = tuple(entry.get("computeTypes", ()))
    return Offer(versions, defaults, current=True, architectures=architectures, compute_types=compute_types)


def with_schemas(aws: Aws, name: str, offer: Offer, versions: Iterable[str]) -> Offer:
    schemas = dict(offer.schemas)
    for version in sorted(offer.versions.keys() & set(versions) - schemas.keys()):
        with asking():
            reply = aws.eks.describe_addon_configuration(addonName=name, addonVersion=version)
        try:
            schema = json.loads(reply.get("configurationSchema") or "")
        except ValueError:
            continue  # A version that takes no configuration has a sentence here, or nothing.
        if isinstance(schema, dict):
            schemas[version] = schema
    return replace(offer, schemas=schemas)


def with_offer(aws: Aws, cluster: Cluster, addon: Addon) -> Addon:
    """EKS's own list is newer than the lock file's, which stays if this may not be read."""

    def read() -> Offer:
        offer = read_offer(aws, addon.name)
        version = known_or(addon.spec.version, offer.defaults.get(known_or(cluster.spec.version, ""), ""))
        return with_schemas(aws, addon.name, offer, [version] if known_or(addon.spec.configuration, {}) else [])

    offer: Maybe[Offer] = if_allowed(read)
    return addon if isinstance(offer, Unknown) and isinstance(addon.offer, Offer) else replace(addon, offer=offer)
