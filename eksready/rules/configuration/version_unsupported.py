from collections.abc import Iterator

from eksready.analysis import commands, offers, upgrades
from eksready.analysis.versions import MOST_SKEW, minor
from eksready.catalogue import offers as shipped
from eksready.catalogue.traits import version_key
from eksready.model.addons import Addon
from eksready.model.changes import creates, keeps, updates
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.offers import Offer
from eksready.model.unknown import Unknown
from eksready.rules import addon_commands, fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "version-unsupported"

PIN = "set addon_version to a value that the plan knows, or if it is not set, check the plan beside its code"


def check(cluster: Cluster) -> Iterator[Result]:
    kubernetes = cluster.spec.version
    for addon in cluster.addons:
        if addon.offer is None or (keeps(addon.change) and not updates(cluster.change, "version")):
            continue
        version, offer = addon.spec.version, offers.of(addon, kubernetes)
        if offer and offer.current and not offer.versions and not offers.exists(addon):
            continue  # addon-unknown says that.
        # EKS's own list can still show that a version, which a data source once chose, does not run here.
        if offers.is_chosen_by_eks(addon, kubernetes) and not (offer and offer.current and isinstance(version, str)):
            if offer and isinstance(kubernetes, str) and isinstance(version, Unknown) and not offers.exists(addon):
                yield from _not_offered(addon, kubernetes, offer)
        elif isinstance(version, Unknown):
            yield NotChecked(NAME, addon.address, version.reason, settled_by=PIN)
        elif isinstance(kubernetes, Unknown):
            yield NotChecked(NAME, addon.address, f"the cluster's version is not known: {kubernetes.reason}")
        else:
            yield from _pinned(cluster, addon, version, kubernetes)


def _severity(addon: Addon) -> Severity:
    """EKS looks at the version only when it is sent."""
    change = addon.change
    if change is None:
        sent = not addon.applied and (addon.status is None or addon.status.version != addon.spec.version)
    else:
        sent = creates(change) or "addon_version" in change.changed
    return Severity.ERROR if sent else Severity.WARNING


def _is_within_facts(kubernetes: str) -> bool:
    """Whether EKS had this version of Kubernetes when they were recorded."""
    core = shipped.offer("kube-proxy")
    return core is not None and kubernetes in core.defaults


def _not_offered(addon: Addon, kubernetes: str, offer: Offer) -> Iterator[Finding]:
    """EKS may have no version of the add-on to choose from."""
    if offer.supported(kubernetes) or not (offer.current or (offer.as_of and _is_within_facts(kubernetes))):
        return
    runs_on = sorted({each for listed in offer.versions.values() for each in listed}, key=version_key)
    yield Finding(
        NAME,
        Severity.ERROR if offer.current else Severity.WARNING,
        addon.address,
        f"{addon.name} {'is not' if offer.current else 'may not be'} offered for Kubernetes {kubernetes}.",
        (f"according to {offers.title(offer)}, it runs on {', '.join(runs_on)}",),
        "use one of those versions of Kubernetes, or remove the add-on",
    )


def _pinned(cluster: Cluster, addon: Addon, version: str, kubernetes: str) -> Iterator[Result]:
    offer, unread = offers.of(addon, kubernetes), offers.why_unread(addon)
    if offer and kubernetes in offer.versions.get(version, ()):
        if unread:
            yield NotChecked(NAME, addon.address, unread, settled_by=offers.how_to_ask(addon))
    elif offer and (offer.current or (version in offer.versions and _covers(offer, kubernetes))):
        # Synth cannot see whether the version already runs, and the guard asks EKS before it is sent.
        may_run = bool(offer.as_of) and addon.change is None and cluster.dialect is Dialect.PYTHON and not cluster.arn
        yield _unlisted(cluster, addon, version, kubernetes, offer, Severity.WARNING if may_run else _severity(addon))
    elif skewed := _skew(addon, version, kubernetes):
        yield skewed
    elif offer and offer.supported(kubernetes) and not offers.has_accepted_version(addon):
        if not _came_after_the_lock(addon.name, version, kubernetes, offer):
            yield _unlisted(cluster, addon, version, kubernetes, offer, Severity.WARNING)
    elif offer and not offers.exists(addon) and (absent := list(_not_offered(addon, kubernetes, offer))):
        yield from absent
    elif unread or updates(cluster.change, "version") or not offers.has_accepted_version(addon):
        missing = version if offer and offer.supported(kubernetes) else f"Kubernetes {kubernetes}"
        reason = f"{missing} is not in {offers.title(offer)}" if offer else "its versions are not in the shipped facts"
        yield NotChecked(NAME, addon.address, unread or reason, settled_by=offers.how_to_ask(addon))


def _covers(offer: Offer, kubernetes: str) -> bool:
    """EKS adds newer versions of Kubernetes to an add-on's list, and no older ones."""
    wanted = minor(kubernetes)
    return wanted is not None and any(wanted <= (minor(x) or 0) for each in offer.versions.values() for x in each)


def _came_after_the_lock(name: str, version: str, kubernetes: str, offer: Offer) -> bool:
    """The shipped facts may be the newer of the two."""
    recorded = shipped.offer(name)
    is_recorded = recorded is not None and kubernetes in recorded.versions.get(version, ())
    return is_recorded and _may_be_newer(version, offer.supported(kubernetes))


def _may_be_newer(version: str, supported: tuple[str, ...]) -> bool:
    """Whether it is later than those of its own line, or than all if it starts a line."""
    last = _nearest(version, supported) or max(supported, key=version_key, default="")
    return version_key(version) > version_key(last)


def _skew(addon: Addon, version: str, kubernetes: str) -> Finding | None:
    """kube-proxy is numbered after Kubernetes, so it can be judged without a list."""
    own, wanted = minor(version), minor(kubernetes)
    if addon.name != "kube-proxy" or own is None or wanted is None or 0 <= wanted - own <= MOST_SKEW:
        return None
    message = f"{addon.name} {version} is not supported on Kubernetes {kubernetes}."
    evidence = (f"it may trail the control plane by {MOST_SKEW} minor versions, and never lead it",)
    fix = f"use a v{kubernetes} build, which `eksready lock` finds"
    return Finding(NAME, _severity(addon), addon.address, message, evidence, fix)


def _unlisted(
    cluster: Cluster, addon: Addon, version: str, kubernetes: str, offer: Offer, severity: Severity
) -> Finding:
    supported, verb = offer.supported(kubernetes), "is not"
    working = offer.defaults.get(kubernetes) or max(supported, key=version_key, default="")
    if addon.applied and (step := upgrades.step_of(cluster)):
        # No apply moves it after the control plane, so it needs a version that it can take beforehand.
        working = upgrades.bridge(addon, step) or working
    if runs_on := offer.versions.get(version):
        evidence = f"it runs on {', '.join(sorted(runs_on, key=version_key))}"
        evidence += f", according to {offers.title(offer)}" if offer.as_of else ""
    else:
        working = _nearest(version, supported) or working
        evidence = "EKS has no such version"
        if not offer.current:
            evidence, verb = f"it is not in {offers.title(offer)}; if it is new, run `eksready lock`", "may not be"
    fix: Fix = f"EKS has no version of it for {kubernetes}: remove the add-on"
    if working and not runs_on and not offer.current and _may_be_newer(version, supported):
        # No edit, which would take the add-on back from a version that is likely right.
        fix = f"see that `aws eks describe-addon-versions --addon-name {addon.name}` lists it. If not, use {working}"
    elif working:
        advice = f"use {working}"
        fix = fixes.setting(advice, addon.address, addon_version=working) if addon.change else advice
        if commands.gives_commands(cluster) and addon.status:
            fix = _move(cluster, addon, working, offer)
    message = f"{addon.name} {version} {verb} offered for Kubernetes {kubernetes}."
    return Finding(NAME, severity, addon.address, message, (evidence,), fix)


def _move(cluster: Cluster, addon: Addon, version: str, offer: Offer) -> Fix:
    running = cluster.change.previous_version if cluster.change else cluster.spec.version
    when = "" if running in offer.versions.get(version, ()) else " once the control plane is upgraded"
    advice = f'use {version}{when} (in code: addon_version = "{version}"). This keeps its values'
    return instruct(advice, addon_commands.update(cluster, addon, version))


def _nearest(version: str, supported: tuple[str, ...]) -> str:
    """The newest of those that share the most numbers with it: all of them, its release, or its line."""
    numbers = version_key(version)
    alike = ([each for each in supported if version_key(each)[:count] == numbers[:count]] for count in (4, 3, 2))
    return max(next(filter(None, alike), []), key=version_key, default="")


RULE = Rule(
    NAME,
    "An add-on's version is not offered for the cluster's version of Kubernetes.",
    "With `--live`, the list of versions comes from EKS. Otherwise it comes from the lock file, or else from the "
    "shipped facts. It is an error when Terraform is about to send a version that is known not to run on the "
    "cluster's Kubernetes.\n\n"
    "A version that the lock file or the shipped facts do not have at all may be newer than they are, so it gives a "
    "warning. A version that an upgrade of the control plane leaves behind keeps running, so that is a warning too. A "
    "version that comes from the `aws_eks_addon_version` data source is taken to be offered.",
    check,
    concern=Concern.REQUEST,
)
