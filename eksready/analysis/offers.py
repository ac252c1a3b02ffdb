"""Whose word counts on an add-on's versions: EKS's, else the lock file's, else that of the shipped facts."""

from eksready.catalogue import offers as shipped
from eksready.catalogue.traits import version_key
from eksready.model.addons import Addon
from eksready.model.changes import PlannedAction
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.offers import NOT_LOCKED, Offer
from eksready.model.unknown import Maybe, Unknown


def of(addon: Addon, kubernetes: Maybe[str]) -> Offer | None:
    """None if nothing knows the add-on, or if its source wants no verdict on versions."""
    if addon.offer is None:
        return None
    if not isinstance(addon.offer, Offer):
        return shipped.offer(addon.name)
    if addon.offer.current or isinstance(kubernetes, Unknown) or addon.offer.supported(kubernetes):
        return addon.offer
    later = shipped.offer(addon.name)
    return later if later and later.supported(kubernetes) else addon.offer


def title(offer: Offer) -> str:
    return f"the shipped facts of {offer.as_of}" if offer.as_of else "EKS" if offer.current else "the lock file"


def why_unread(addon: Addon) -> str:
    """Why EKS, which was asked, gave no answer. Empty if it answered or was not asked."""
    return addon.offer.reason if isinstance(addon.offer, Unknown) and addon.offer != NOT_LOCKED else ""


def how_to_ask(addon: Addon) -> str:
    """What would bring EKS's own word."""
    if why_unread(addon):
        return "allow eks:DescribeAddonVersions and eks:DescribeAddonConfiguration"
    return "run `eksready lock`, or add --live"


def exists(addon: Addon) -> bool:
    """EKS has accepted an add-on of this name in this cluster."""
    change = addon.change
    if change is None:
        return addon.status is not None
    return change.action is not PlannedAction.CREATE and "addon_name" not in change.forced_by


def has_accepted_version(addon: Addon) -> bool:
    """It runs its version already."""
    running = addon.status.version if addon.status else addon.change.previous_version if addon.change else ""
    return exists(addon) and running == addon.spec.version


def is_chosen_by_eks(addon: Addon, kubernetes: Maybe[str]) -> bool:
    """Its version is EKS's default, or EKS's answer to a data source, so EKS offers it."""
    asked_for = addon.spec.looked_up_for
    return addon.spec.version == DEFAULT_VERSION or isinstance(asked_for, Unknown) or asked_for == kubernetes


def newest(offer: Offer, kubernetes: Maybe[str]) -> str:
    """For that version of Kubernetes, or else for any. Empty if there is none."""
    supported = () if isinstance(kubernetes, Unknown) else offer.supported(kubernetes)
    return max(supported or offer.versions, key=version_key, default="")
