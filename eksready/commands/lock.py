"""Asks EKS for the versions and schemas that go into a lock."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from eksready.catalogue import CATALOGUE
from eksready.catalogue.traits import version_key
from eksready.clients.aws import Aws
from eksready.errors import InputError
from eksready.model.cluster import Cluster
from eksready.model.offers import Offer
from eksready.model.unknown import known_or
from eksready.sources.lock.file import Lock
from eksready.sources.lock.offers import read_offer, with_schemas


@dataclass(frozen=True)
class Wanted:
    addon: str
    kubernetes: str
    version: str = ""
    """Empty to keep the pin, or to take EKS's default."""


def wanted(
    clusters: Sequence[Cluster],
    addons: Sequence[str],
    kubernetes: Sequence[str],
    previous: Lock,
    *,
    upgrade: bool = False,
) -> list[Wanted]:
    """Joins a plan's add-ons with those named as ``NAME`` or ``NAME=VERSION``, for each Kubernetes version."""
    if bad := [each for each in kubernetes if not re.fullmatch(r"1\.\d{1,3}", each)]:
        raise InputError(f"--kubernetes takes a version such as 1.36, not {bad[0]}.")
    found = []
    for cluster in (each for each in clusters if each.addons):
        own = known_or(cluster.spec.version, "")
        if not own and not kubernetes:
            raise InputError(
                f"The plan does not show the version of cluster {cluster.name}. Give it with --kubernetes."
            )
        for addon, version in product(cluster.addons, filter(None, dict.fromkeys((own, *kubernetes)))):
            # Synth writes the pin into the code, so taking it back from there would undo an upgrade.
            chosen = known_or(addon.spec.version, "") if version == (own or kubernetes[0]) else ""
            is_old_pin = upgrade and chosen == previous.pinned(addon.name, version)
            found.append(Wanted(addon.name, version, "" if is_old_pin else chosen))
    locked = {version for pins in previous.pins.values() for version in pins}
    versions = kubernetes or sorted({each.kubernetes for each in found} or locked)
    if not addons and not found and kubernetes:
        addons = list(previous.pins) or [name for name, traits in CATALOGUE.items() if traits.core]
    if not versions:
        raise InputError("There is nothing to lock. Give a plan, or --kubernetes 1.36 with --addon for each add-on.")
    for text, version in product(addons, versions):
        name, _, chosen = text.partition("=")
        found.append(Wanted(name, version, chosen))
    return found


def record(aws: Aws, previous: Lock, wanted: Iterable[Wanted], *, upgrade: bool = False) -> Lock:
    """Refreshes all that was locked, and adds what is wanted. A pin moves only when asked to."""
    requests = [*(Wanted(name, each) for name, pins in previous.pins.items() for each in pins), *wanted]
    offers = {name: read_offer(aws, name) for name in sorted({each.addon for each in requests})}
    pins: dict[str, dict[str, str]] = {name: {} for name in offers}
    # Two clusters may run different versions of an add-on, and only one of them can be the pin.
    used = {
        name: set() if upgrade or name not in previous.offers else set(previous.offers[name].schemas) for name in offers
    }
    for each in sorted(requests, key=lambda request: bool(request.version)):
        kept = None if upgrade else previous.pinned(each.addon, each.kubernetes)
        offer = offers[each.addon]
        pins[each.addon][each.kubernetes] = version = each.version or kept or _default(each, offer)
        used[each.addon] |= {version, offer.defaults.get(each.kubernetes, version)}
    for name, pinned in pins.items():
        for kubernetes, version in pinned.items():
            if version not in offers[name].supported(kubernetes):
                default = _default(Wanted(name, kubernetes), offers[name])
                raise InputError(
                    f"EKS does not offer {name} {version} for Kubernetes {kubernetes}. Its default is {default}: "
                    f"lock that with --addon {name}={default} --kubernetes {kubernetes}."
                )
    return Lock({name: with_schemas(aws, name, offer, used[name]) for name, offer in offers.items()}, pins)


def _default(wanted: Wanted, offer: Offer) -> str:
    if not offer.versions:
        raise InputError(f"EKS has no add-on named {wanted.addon}. `aws eks describe-addon-versions` lists them.")
    supported = offer.supported(wanted.kubernetes)
    if not supported:
        known = ", ".join(sorted({x for runs_on in offer.versions.values() for x in runs_on}, key=version_key))
        raise InputError(f"EKS offers {wanted.addon} for Kubernetes {known}, and not for {wanted.kubernetes}.")
    return offer.defaults.get(wanted.kubernetes) or max(supported, key=version_key)
