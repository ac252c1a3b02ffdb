import re
from collections.abc import Iterator

from eksready.analysis import offers, slips
from eksready.catalogue import charts
from eksready.catalogue import offers as shipped
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix
from eksready.model.offers import Offer
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-unknown"

_MARKETPLACE = re.compile(r"[A-Za-z0-9.-]+_[\w.-]+")
"""As in ``vendor_product``."""


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.offer is None or offers.exists(addon):
            continue
        is_denied = isinstance(addon.offer, Offer) and addon.offer.current and not addon.offer.versions
        if is_denied or not (isinstance(addon.offer, Offer) or addon.name in shipped.namespaces()):
            yield from _unknown(addon, is_denied)


def _unknown(addon: Addon, is_denied: bool) -> Iterator[Finding]:
    name, chart = addon.name, addon.name.lower().replace("_", "-")
    may_be_sold = bool(_MARKETPLACE.fullmatch(name))
    meant = "" if name in shipped.namespaces() else slips.addon_name(name, loosely=not may_be_sold)
    hint = ""
    fix: Fix = "find its name with `aws eks describe-addon-versions --query 'addons[].addonName'`"
    as_addon = {chart, charts.installed_by_chart(chart), slips.owner_of_workload(chart)} & shipped.namespaces().keys()
    if charts.is_self_contained(chart) and not as_addon:
        hint, fix = f" {chart} is a Helm chart.", "remove the add-on, and install the chart with Helm"
    elif meant:
        hint = f" Did you mean {meant}?"
        fix = fixes.setting(f"use {meant}", addon.address, addon_name=meant) if addon.change else f"use {meant}"
    elif may_be_sold and not is_denied:
        return
    if is_denied:
        yield Finding(NAME, Severity.ERROR, addon.address, f"EKS has no add-on named {name}.{hint}", fix=fix)
    else:
        evidence = f"it is not among those that EKS had on {shipped.recorded_on()}; if it is new, run `eksready lock`"
        message = f"EKS may have no add-on named {name}.{hint}"
        yield Finding(NAME, Severity.WARNING, addon.address, message, (evidence,), fix)


RULE = Rule(
    NAME,
    "An add-on's name is not one of EKS's.",
    "Terraform sends an add-on's name to EKS only once the cluster, and usually its nodes, are up, so a misspelt name "
    "fails late. eksready ships with the names of the AWS and community add-ons. That list ages, so a name that it "
    "lacks is a warning. With `--live`, a name that EKS itself does not know is an error.\n\n"
    "An add-on that already exists, or that is in the lock file, is not reported. A Marketplace name such as "
    "`vendor_product` is reported only if EKS does not know it, or if it looks like a misspelling of a known add-on "
    "or chart.",
    check,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
