from collections.abc import Iterator

from eksready.analysis.versions import MOST_SKEW, minor
from eksready.catalogue.traits import version_key
from eksready.model.addons import Addon
from eksready.model.changes import creates, keeps
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Fix
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.offers import Offer
from eksready.model.unknown import Unknown
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "version-unsupported"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.offer is None or (keeps(addon.change) and not _upgrades(cluster)):
            continue
        if isinstance(addon.spec.version, Unknown):
            if addon.spec.version != DEFAULT_VERSION:
                yield NotChecked(NAME, addon.address, addon.spec.version.reason)
        elif isinstance(cluster.spec.version, Unknown):
            yield NotChecked(NAME, addon.address, f"the cluster's version is not known: {cluster.spec.version.reason}")
        elif isinstance(addon.offer, Unknown):
            yield _skew(addon, addon.spec.version, cluster.spec.version) or NotChecked(
                NAME, addon.address, addon.offer.reason
            )
        elif cluster.spec.version not in addon.offer.versions.get(addon.spec.version, ()):
            yield _unlisted(addon, addon.spec.version, cluster.spec.version, addon.offer)


def _upgrades(cluster: Cluster) -> bool:
    return cluster.change is not None and "version" in cluster.change.changed


def _severity(addon: Addon) -> Severity:
    """EKS looks at the version only when it is sent."""
    change = addon.change
    if change is None:
        sent = not addon.applied and (addon.status is None or addon.status.version != addon.spec.version)
    else:
        sent = creates(change) or "addon_version" in change.changed
    return Severity.ERROR if sent else Severity.WARNING


def _skew(addon: Addon, version: str, kubernetes: str) -> Finding | None:
    """kube-proxy is numbered after Kubernetes, so it can be judged without a list."""
    own, wanted = minor(version), minor(kubernetes)
    if addon.name != "kube-proxy" or own is None or wanted is None or 0 <= wanted - own <= MOST_SKEW:
        return None
    message = f"{addon.name} {version} is not supported on Kubernetes {kubernetes}."
    evidence = (f"it may trail the control plane by {MOST_SKEW} minor versions, and never lead it",)
    fix = f"use a v{kubernetes} build, which `eksready lock` finds"
    return Finding(NAME, _severity(addon), addon.address, message, evidence, fix)


def _unlisted(addon: Addon, version: str, kubernetes: str, offer: Offer) -> Result:
    supported = offer.supported(kubernetes)
    if not supported and not offer.current:
        return NotChecked(NAME, addon.address, f"the lock file has no version for {kubernetes}: run `eksready lock`")
    severity, evidence = _severity(addon), "EKS has no such version"
    if runs_on := offer.versions.get(version):
        evidence = f"it runs on {', '.join(sorted(runs_on, key=version_key))}"
    elif not offer.current:
        severity, evidence = Severity.WARNING, "the lock file does not list it; if it is new, run `eksready lock`"
    fix: Fix = f"EKS has no version of it for {kubernetes}: remove the add-on"
    if working := offer.defaults.get(kubernetes) or max(supported, key=version_key, default=""):
        fix = (
            fixes.setting(f"use {working}", addon.address, addon_version=working) if addon.change else f"use {working}"
        )
    message = f"{addon.name} {version} is not offered for Kubernetes {kubernetes}."
    return Finding(NAME, severity, addon.address, message, (evidence,), fix)


RULE = Rule(
    NAME,
    "An add-on's version is not offered for the cluster's version of Kubernetes.",
    "The list comes from the lock file, or from EKS with --live. Without either, only kube-proxy can be judged. A "
    "version that the lock file has never seen may be newer than the file, and one that an upgrade leaves behind keeps "
    "running, so each of those gives a warning.",
    check,
    concern=Concern.REQUEST,
)
